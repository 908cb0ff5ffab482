_target_: gfmrag.doc_rankers.IDFWeightedRanker
