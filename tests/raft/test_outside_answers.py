"""Agreement with etcd's quorum and configuration cases, and with Porcupine's verdicts."""

import csv
import re
from collections import defaultdict

import pytest

from pared.raft.core import Change, ChangeError, Configuration
from pared.raft.core._quorum import EVERYTHING, agreed, tally
from pared.raft.sim import Operation, SearchLimitError, is_linearizable


def cases(path):
    """Yield the command, the input and the lines of expected output of each case in a file."""
    text = re.sub(r"(?m)^#.*\n", "", path.read_text())
    for block in re.split(r"\n{2,}", text.strip()):
        question, answer = block.split("\n----\n")
        command, *inputs = question.splitlines()
        yield command, " ".join(inputs), answer.splitlines()


def listed(name, text):
    found = re.search(rf"\b{name}=\(([^)]*)\)", text)
    return tuple(re.findall(r"\w+", found[1])) if found else ()


def test_quorums_agree_with_etcd(outside_data):
    files = sorted((outside_data / "raft/etcd-raft/quorum/testdata").iterdir())
    checked = 0
    for command, _, answer in (case for path in files for case in cases(path)):
        sets = listed("cfg", command), listed("cfgj", command)
        values = listed("idx", command) or listed("votes", command)
        pairs = zip(dict.fromkeys(sets[0] + sets[1]), values, strict=True)
        known = {voter: value for voter, value in pairs if value != "_"}
        if command.startswith("committed"):
            index = agreed(sets, {voter: int(value) for voter, value in known.items()})
            expected = re.search(r"(\d+|∞)$", answer[-1])[1]
            assert ("∞" if index == EVERYTHING else str(index)) == expected, command
        else:
            outcome = tally(sets, {voter: value == "y" for voter, value in known.items()})
            assert f"Vote{outcome.name.title()}" == answer[-1], command
        checked += 1
    assert checked == 127


ETCD_ERRORS = {
    "config is already joint": "Another change is in its joint phase",
    "can't apply simple config change in joint config": "Another change is in its joint phase",
    "can't leave a non-joint config": "No change is in its joint phase",
    "can't make a zero-voter config joint": "without voters",
    "removed all voters": "no voter",
}


def as_change(words):
    """In etcd the last word on a server holds, id 0 is nobody, and `u` changes nothing."""
    last = {word[1:]: word[0] for word in words.split() if word[0] != "u" and word[1:] != "0"}
    having = lambda kind: {id: id for id in last if last[id] == kind}  # noqa: E731
    return Change(having("v"), having("l"), tuple(having("r")))


def after(configuration, command, change):
    if command == "leave-joint":
        return configuration.leave_joint()
    if command.startswith("enter-joint"):
        return configuration.enter_joint(change)
    if change.voters and not configuration.voters:
        return Configuration.founding(change.voters)
    return configuration.enter_joint(change).leave_joint()


def as_etcd_prints(configuration):
    outgoing = configuration.outgoing
    parts = {
        "voters=": configuration.voters,
        "&&": outgoing,
        " learners=": [id for id in configuration.learners if id not in outgoing],
        " learners_next=": [id for id in configuration.learners if id in outgoing],
    }
    return "".join(f"{label}({' '.join(ids)})" for label, ids in parts.items() if ids)


def test_configurations_agree_with_etcd(outside_data):
    checked = left_out = 0
    for path in sorted((outside_data / "raft/etcd-raft/confchange/testdata").iterdir()):
        configuration = Configuration()
        for command, words, (expected, *progress) in cases(path):
            if expected.startswith("more than one voter changed"):
                left_out += 1  # A limit of etcd's simple changes, which joint ones do not have.
                continue
            if expected in ETCD_ERRORS:
                message = ETCD_ERRORS[expected] if configuration.voters else "voter|joint phase"
                with pytest.raises(ChangeError, match=message):
                    after(configuration, command, as_change(words))
            else:
                configuration = after(configuration, command, as_change(words))
                assert as_etcd_prints(configuration) == expected.removesuffix(" autoleave")
                assert list(configuration.members) == [line.split(":")[0] for line in progress]
            checked += 1
    assert (checked, left_out) == (55, 3)


def register_history(path):
    history, open_calls = [], {}
    for moment, line in enumerate(path.read_text().splitlines()):
        process, kind, action, value = line.split(maxsplit=6)[3:]
        if kind == ":invoke":
            open_calls[process] = Operation(value.strip("[]").split(), None, moment)
        elif action == ":read":
            call = open_calls.pop(process)
            if kind == ":ok":
                history.append(call._replace(output=value, returned=moment, is_read=True))
        elif kind == ":info":
            history.append(open_calls.pop(process))
        else:
            history.append(open_calls.pop(process)._replace(output=kind, returned=moment))
    return history + [call for call in open_calls.values() if call.input != ["nil"]]


def register(value, operation):
    if operation.is_read:
        return value if operation.output == value else None
    *expected, new = operation.input
    if expected in ([], [value]):
        return None if operation.output == ":fail" else new
    return None if operation.output == ":ok" else value


def histories_by_key(path):
    histories, open_calls = defaultdict(list), {}
    fields = r':process (\d+), :type :(\w+), :f :(\w+), :key "(.*?)", :value (?:nil|"(.*?)")'
    for moment, line in enumerate(path.read_text().splitlines()):
        process, kind, action, key, value = re.search(fields, line).groups("")
        if kind == "invoke":
            open_calls[process] = (action, value), moment
        else:
            request, called = open_calls.pop(process)
            histories[key].append(Operation(request, value, called, moment, action == "get"))
    assert not open_calls
    return list(histories.values())


def string_model(history):
    """Values that begin no answer to a get can never be read, so they count as one state."""
    answers = {operation.output for operation in history if operation.is_read}
    readable = {answer[:end] for answer in answers for end in range(len(answer) + 1)}

    def step(value, operation):
        action, text = operation.input
        if action == "get":
            return value if operation.output == value else None
        new = text if action == "put" else value + text
        return new if new in readable else "(unreadable)"

    return step


def are_linearizable(histories):
    """Deepen the search of all keys together: one refutation spares the hardest of the others."""
    max_states = 1_000
    while histories:
        undecided = []
        for history in histories:
            try:
                if not is_linearizable(history, "", string_model(history), max_states):
                    return False
            except SearchLimitError:
                undecided.append(history)
        histories, max_states = undecided, max_states * 10
    return True


def test_linearizability_verdicts_agree_with_porcupine(outside_data):
    folder = outside_data / "raft/porcupine"
    rows = list(csv.DictReader((folder / "verdicts.tsv").read_text().splitlines(), delimiter="\t"))
    for row in rows:
        if row["model"] == "cas-register":
            verdict = is_linearizable(register_history(folder / row["file"]), "nil", register)
        else:
            verdict = are_linearizable(histories_by_key(folder / row["file"]))
        assert verdict == (row["linearizable"] == "true"), row["file"]
    assert len(rows) == 108
