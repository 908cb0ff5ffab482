_target_: gfmrag.evaluation.em_f1_evaluator.EMF1Evaluator
