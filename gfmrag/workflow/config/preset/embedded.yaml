# No model beyond the default encoder, so that every stage runs on any machine.
vision_model: null
chat_model: null
text_model: null
linker: null
scorer: compact
all_steps: false
