"""Who belongs to the cluster, and the two steps of a change (§6)."""

from collections.abc import Iterable, Mapping

from msgspec import Struct, structs

from pared.raft.core._errors import ChangeError

# The incarnation of a server that the cluster has not heard from yet.
UNKNOWN = 0

MAX_MEMBERS = 64


class Peer(Struct, frozen=True, array_like=True, gc=False):
    """A server's name, and the random number of the data directory that it runs on."""

    id: str
    incarnation: int


class Member(Struct, frozen=True, array_like=True, gc=False):
    address: str
    incarnation: int = UNKNOWN


class Change(Struct, frozen=True, array_like=True, tag="change"):
    """A change of any number of servers. Repeating one that has been made changes nothing.

    `voters` and `learners` map ids to addresses. Naming a learner in `voters` promotes it, and
    naming a voter in `learners` demotes it.
    """

    voters: dict[str, str] = {}
    learners: dict[str, str] = {}
    remove: tuple[str, ...] = ()


class Configuration(Struct, frozen=True, array_like=True):
    """The servers of a cluster.

    In the joint phase `outgoing` holds the voters of C_old, while `voters` and `learners`
    describe C_new. Ids are sorted, so that equal configurations are stored as equal bytes.
    `origin` is the incarnation of the cluster's first leader. Two foundings use the same terms
    and indexes for different entries, and nothing else tells them apart.
    """

    voters: tuple[str, ...] = ()
    outgoing: tuple[str, ...] = ()
    learners: tuple[str, ...] = ()
    members: dict[str, Member] = {}
    origin: int = UNKNOWN

    @classmethod
    def founding(cls, addresses: Mapping[str, str]) -> "Configuration":
        """Return what servers go by until their logs hold a configuration."""
        voters = tuple(sorted(addresses))
        return cls(voters, members={voter: Member(addresses[voter]) for voter in voters})

    @property
    def is_joint(self) -> bool:
        return bool(self.outgoing)

    @property
    def is_founding(self) -> bool:
        return any(member.incarnation == UNKNOWN for member in self.members.values())

    @property
    def voter_sets(self) -> tuple[tuple[str, ...], ...]:
        """The sets of which elections and commitment each need a majority."""
        return self.voters, self.outgoing

    def peer(self, member: str) -> Peer:
        return Peer(member, self.members[member].incarnation)

    def has_vote(self, peer: Peer) -> bool:
        named = peer.id in self.voters or peer.id in self.outgoing
        return named and self.members[peer.id].incarnation in (UNKNOWN, peer.incarnation)

    def recording(self, peers: Iterable[Peer]) -> "Configuration":
        """Return a copy that holds the incarnations of those `peers` that are members."""
        members = dict(self.members)
        for peer in peers:
            if peer.id in members:
                members[peer.id] = Member(members[peer.id].address, peer.incarnation)
        return structs.replace(self, members=members)

    def founded_by(self, leader: Peer, founders: Iterable[Peer]) -> "Configuration":
        """Return the first entry of a cluster's log."""
        return structs.replace(self.recording(founders), origin=leader.incarnation)

    def enter_joint(self, change: Change) -> "Configuration":
        """Return C_old,new, or raise `ChangeError`."""
        if self.is_joint:
            raise ChangeError("Another change is in its joint phase. Wait for it to end.")
        if not self.voters:
            raise ChangeError("A cluster without voters cannot be changed. Found one first.")
        self._check_names(change)
        voters = {*self.voters, *change.voters} - {*change.learners, *change.remove}
        learners = {*self.learners, *change.learners} - {*change.voters, *change.remove}
        if not voters:
            raise ChangeError("The change would leave no voter. Keep or add at least one.")
        added = {name: Member(at) for name, at in (change.voters | change.learners).items()}
        members = dict(sorted((added | self.members).items()))
        staying = {*voters, *learners, *self.voters}
        return Configuration(
            voters=tuple(sorted(voters)),
            outgoing=self.voters,
            learners=tuple(sorted(learners)),
            members={name: member for name, member in members.items() if name in staying},
            origin=self.origin,
        )

    def leave_joint(self) -> "Configuration":
        """Return C_new."""
        if not self.is_joint:
            raise ChangeError("No change is in its joint phase.")
        members = {name: self.members[name] for name in sorted(self.voters + self.learners)}
        return Configuration(self.voters, (), self.learners, members, self.origin)

    def _check_names(self, change: Change) -> None:
        added = change.voters | change.learners
        if len(self.members.keys() | added.keys()) > MAX_MEMBERS:
            raise ChangeError(f"A cluster has {MAX_MEMBERS} members at most. Remove some first.")
        for name, address in added.items():
            if name in change.remove or (name in change.voters and name in change.learners):
                raise ChangeError(
                    f"The change names {name!r} twice. To replace a server under the same id, "
                    "remove it in one change and add it in the next."
                )
            if name in self.members and self.members[name].address != address:
                raise ChangeError(
                    f"{name!r} is already a member at {self.members[name].address}, "
                    f"not {address}. Remove it first, or choose another id."
                )
