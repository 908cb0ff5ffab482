# The models and steps of the DualG-MRAG paper.
vision_model: Qwen/Qwen3-VL-8B-Instruct
chat_model: gpt-3.5-turbo
text_model: sentence-transformers/all-mpnet-base-v2
linker: colbert-ir/colbertv2.0
scorer: rmanluo/GFM-RAG-8M
all_steps: true
