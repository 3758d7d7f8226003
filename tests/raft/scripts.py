"""Steps that scripted simulations share."""

import dataclasses

from pared.raft.core import Append, Change, Configuration, VoteRequest
from pared.raft.sim import SMALL, Simulation


def led_by_a(nodes=3, *, spares=0, seed=0, **settings):
    """Return a quiet cluster that has committed a command under the leader "a"."""
    settings = dataclasses.replace(SMALL, **settings)
    cluster = Simulation(nodes, spares=spares, seed=seed, settings=settings)
    elect(cluster, "a")
    cluster.commit(b"first")
    cluster.settle()
    assert cluster.leader.id == "a"
    return cluster


def elect(cluster, id, *, unheard=False):
    """Run to the very moment at which `id` wins, silencing every other candidate."""

    def is_lost(message):
        if message.sender.id == id:
            return unheard and isinstance(message.body, Append)
        return isinstance(message.body, VoteRequest)

    cluster.network.intercept = is_lost
    cluster.run_until(lambda: cluster[id].is_leader, f"the election of {id}")
    cluster.network.intercept = None


def hold(cluster, condition):
    """Take matching messages off the network, into the list that is returned."""
    held = []
    cluster.network.intercept = lambda message: condition(message) and not held.append(message)
    return held


def watch(cluster, kind):
    """Return a list that collects the messages with this kind of body, and let them pass."""
    seen = []
    cluster.network.intercept = lambda it: isinstance(it.body, kind) and seen.append(it)
    return seen


def carries_a_change(message):
    entries = message.body.entries if isinstance(message.body, Append) else []
    return any(isinstance(entry.data, Configuration) and entry.index > 1 for entry in entries)


def change(*, voters="", learners="", remove=""):
    return Change({id: id for id in voters}, {id: id for id in learners}, tuple(remove))


def ask(cluster, id, request):
    """Give one server a request, and wait for its reply."""
    replies = cluster.submit(id, request)
    cluster.run_until(lambda: replies, f"a reply to {request}")
    return replies[0]


def client_of(cluster, id):
    """Return a client with an open session, whose next request goes to `id`."""
    client = cluster.add_client()
    client.write(b"opening")
    cluster.run_until(lambda: not client.unanswered)
    client.target = id
    return client


def state(cluster, id):
    return cluster[id].raft.state


def configuration(cluster, id):
    return state(cluster, id).log.configuration


def has_snapshot_file(cluster, id):
    return any(name.endswith(".snapshot") for name in cluster[id].disk.names())
