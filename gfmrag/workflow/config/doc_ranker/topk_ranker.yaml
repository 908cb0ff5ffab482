_target_: gfmrag.doc_rankers.TopKRanker
top_k: 10
