"""What is wrong with a graph, what each of its tensors is, and why."""
