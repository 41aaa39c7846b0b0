import networkx as nx

GRAPH = nx.karate_club_graph()


def f(k: int):
    GRAPH.remove_node(k)
    return len(GRAPH), nx.number_connected_components(GRAPH)
