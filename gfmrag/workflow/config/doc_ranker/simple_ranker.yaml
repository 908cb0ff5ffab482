_target_: gfmrag.doc_rankers.SimpleRanker
