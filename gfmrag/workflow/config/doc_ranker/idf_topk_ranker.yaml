_target_: gfmrag.doc_rankers.IDFWeightedTopKRanker
top_k: 20
