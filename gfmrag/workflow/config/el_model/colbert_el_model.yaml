model_name_or_path: colbert-ir/colbertv2.0
