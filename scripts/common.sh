# What the shell scripts share. Each passes further arguments on as Hydra overrides.
#
#   DATA_ROOT  where the datasets are (data)
#   RANKS      how many processes torchrun starts (one for each GPU, or else one)
#   PYTHON     the interpreter that has gfmrag (python)
set -euo pipefail

SCRIPTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
DATA_ROOT=${DATA_ROOT:-data}
PYTHON=${PYTHON:-python}

# Quotes a value, so that Hydra takes a path with spaces or commas as it is.
key() {
    local quote="'"
    printf "%s='%s'" "$1" "${2//$quote/\\$quote}"
}

stage() {
    "$PYTHON" -m "gfmrag.workflow.$1" "${@:2}"
}

on_all_ranks() {
    local ranks=${RANKS:-$("$PYTHON" -c 'import torch; print(torch.cuda.device_count())' 2>/dev/null || echo 1)}
    if ((ranks > 1)); then
        "$PYTHON" -m torch.distributed.run --nproc_per_node="$ranks" -m "gfmrag.workflow.$1" "${@:2}"
    else
        stage "$@"
    fi
}
