"""A cluster of two one-core nodes on 127.0.0.1. It obeys lines on stdin, and ends when they do."""

import json
import os
import sys
import tempfile

from triptych.executors.private_ray import environment, guard_environment, guarded

NODE = {
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},
    "node_ip_address": "127.0.0.1",
    "object_store_memory": 10**8,
}


def demand(address):
    """From where each of Ray's two autoscalers reads it."""
    from ray._raylet import GcsClient
    from ray.core.generated.autoscaler_pb2 import GetClusterResourceStateReply

    client = GcsClient(address=address)
    first = json.loads(client.internal_kv_get(b"autoscaler_resource_request") or "[]")
    state = GetClusterResourceStateReply.FromString(client.get_cluster_resource_state(10))
    asked = state.cluster_resource_state.cluster_resource_constraints
    return len(first) + sum(each.count for one in asked for each in one.resource_requests)


def add_node(cluster, home):
    """With its own folder. In a shared one it would unpack a run's code again, from under the
    other node's workers."""
    return cluster.add_node(**NODE, temp_dir=tempfile.mkdtemp(prefix="", dir=home))


with guarded() as home:
    from ray.cluster_utils import Cluster

    dashboard = {
        "include_dashboard": True,
        "dashboard_host": "127.0.0.1",
        "dashboard_port": int(sys.argv[1]),
        "dashboard_agent_listen_port": int(sys.argv[2]),  # another test's cluster may be up
    }
    cluster = Cluster(initialize_head=True, head_node_args=NODE | dashboard)
    try:
        second = add_node(cluster, home)
        print(
            json.dumps({"address": cluster.address, "guard": guard_environment(home)}), flush=True
        )
        for line in sys.stdin:
            if line.strip() == "demand":
                print("done", demand(cluster.address), flush=True)
                continue
            if line.strip() == "kill":
                cluster.remove_node(second, allow_graceful=False)
            else:
                with environment({"PYTHONPATH": line.strip() or os.getenv("PYTHONPATH", "")}):
                    second = add_node(cluster, home)
            print("done 0", flush=True)
    finally:
        cluster.shutdown()
