_target_: gfmrag.text_emb_models.BaseTextEmbModel
text_emb_model_name: ${preset.text_model}  # if null: the checkpoint's, or else the default encoder
normalize: false
batch_size: 32
query_instruct: null
passage_instruct: null
model_kwargs: null
local_files_only: null  # has no effect
trust_remote_code: false
