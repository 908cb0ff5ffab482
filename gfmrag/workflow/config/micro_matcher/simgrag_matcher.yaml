node_sim_topk: 16
relation_sim_topk: 16
final_topk: 3
relation_gate_node_threshold: 0.6
reverse_edge_penalty: 0.25
