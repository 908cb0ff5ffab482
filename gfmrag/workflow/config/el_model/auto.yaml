model_name_or_path: ${preset.linker}  # if null, the index keeps its linker: at first, rules
