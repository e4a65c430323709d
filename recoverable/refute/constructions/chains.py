"""Chains of missingness: one term, guarded by indicator after indicator until the query is reached.

There it either holds a variable of the query that is missing, or a treatment's confounding.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from recoverable.graph.reach import shortest_tree, way_back
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.worlds import Counterexample
from recoverable.refute import reasons
from recoverable.refute.constructions.districts import District
from recoverable.refute.constructions.open_paths import bring_to_query
from recoverable.refute.constructions.parities import Bit, Guard, ParityNetwork
from recoverable.refute.gating import all_gates
from recoverable.refute.worlds import UnbuildableError
from recoverable.support.deadline import Deadline


def chains(dag: Dag, target: Target, deadline: Deadline) -> Iterator[Counterexample]:
    """Yield counterexamples whose difference reaches the query through a chain of missingness."""
    live = dag.ancestors(target.of | target.given, target.do)
    gates = all_gates(dag)
    roots = gather(dag.children, gates | gather(dag.parents, gates) & dag.hidden) & live & ~gates
    while roots:
        district = District(dag, target, live, roots.bit_length() - 1)
        for chain, found in chains_in(district, deadline):
            reason = reasons.chain_root(dag, district.root, *chain.first_guard())
            yield replace(found, reason=reason + chain.in_words())
        roots &= ~district.nodes  # their districts lie inside this one


def chains_in(district: District, deadline: Deadline) -> Iterator[tuple["Chain", Counterexample]]:
    """Yield worlds that give opposite signs to the root's check."""
    for chain in terms_in(district, deadline):
        if chain.guarded:  # or else it is a hedge
            chain.checks[district.root].signs = (1, -1)
            with suppress(UnbuildableError):
                yield chain, Counterexample(chain.at, chain.network.worlds())


def terms_in(district: District, deadline: Deadline) -> Iterator["Chain"]:
    """Yield networks with a term, through the root's check, that the query sees and the data do
    not.
    """
    for node, secret, treks in _ends(district, deadline):
        chain = Chain(district, ParityNetwork(district.dag, deadline, district.taken))
        with suppress(UnbuildableError):
            chain.build(node, secret, treks)
            yield chain


def _ends(district: District, deadline: Deadline) -> Iterator[tuple[int, int, list[list[int]]]]:
    """Yield the places where a chain can end, as a parity check, a node and some paths.

    The node is a missing variable of the query that the check reads, or else a treatment. A
    treatment comes with the unseen paths from a common cause: through it to a parent of the check,
    and to the check.
    """
    dag, seen = district.dag, set()
    for node in district.grow():
        deadline.check()
        for secret in members(district.near(node) & district.missing & district.asked):
            if (node, secret) not in seen:
                seen.add((node, secret))
                yield node, secret, []
    unseen, do = (dag.hidden | district.missing) & ~district.asked, district.target.do
    for node in members(district.nodes) if do else ():
        deadline.check()
        parents = district.near(node) ^ 1 << node
        to_parent = shortest_tree(dag.parents, parents, unseen | do & district.missing)
        to_check = shortest_tree(dag.parents, 1 << node, unseen) if parents else {}
        for treatment in members(parents & do) + [n for n in to_parent if do >> n & 1]:
            to_treatment = shortest_tree(dag.parents, 1 << treatment, unseen)
            if (cause := next((n for n in to_treatment if n in to_check), None)) is not None:
                through = way_back(to_treatment, cause)[:-1] + way_back(to_parent, treatment)
                yield node, treatment, [through, way_back(to_check, cause)]


class Chain:
    """The part of a district that one end needs, as a network."""

    def __init__(self, district: District, network: ParityNetwork) -> None:
        self.district, self.network = district, network
        self.checks: dict[int, Bit] = {}
        self._loose: dict[int, Bit] = {}  # the checks whose own bit no other has read
        self.guarded: Nodes = 0
        self._unseen: Nodes = 0  # the variables that the term relies on being missing
        self._shown: Nodes = 0  # the guards that no condition of the query holds still
        self._to_hide: list[int] = []
        self.at: dict[str, int] = {}

    def build(self, node: int, secret: int, treks: list[list[int]]) -> None:
        """Add the parity checks that carry the difference from the root to one of `_ends`."""
        network, target = self.network, self.district.target
        check, held = self._check(node), []
        if treks:
            self._confound(check, *treks)
        else:
            self._to_hide.append(secret)
            if secret != node:
                held.append(network.coin(secret))
                check.inputs += held
        for variable in self._to_hide:
            self._hide(variable)
        bound = self.checks.values()
        self.at = bring_to_query(network, target, self._loose, bound, held, self._shown)
        self.at |= dict.fromkeys(network.dag.named(self.guarded), 1)

    def first_guard(self) -> tuple[int, int]:
        """Return the earliest indicator in use, and the node through which it guards the term."""
        guards = self.district.guards.items()
        return next((node, tie.via) for node, tie in guards if self.guarded >> node & 1)

    def in_words(self, said: Nodes = 0) -> str:
        """Return the sentence that explains the chain, or "" if it needs no blank but those of
        `said`.
        """
        return reasons.chain(self.district.dag, self._unseen) if self._unseen & ~said else ""

    def _check(self, node: int) -> Bit:
        """Return the check at `node`, tied to the root."""
        path = [node]
        while path[-1] in self.district.ties and path[-1] not in self.checks:
            path.append(self.district.ties[path[-1]].node)
        for step in reversed(path):
            if step not in self.checks:
                self.checks[step] = self._loose[step] = self.network.check(step)
        for step, nearer in pairwise(path):
            via = self.district.ties[step].via
            self._to_hide.append(via)
            if via in (step, nearer) and via in self._loose:
                self.checks[step + nearer - via].inputs.append(self._loose.pop(via))
            else:
                coin = self.network.coin(via)
                self.checks[step].inputs.append(coin)
                self.checks[nearer].inputs.append(coin)
        return self.checks[node]

    def _hide(self, variable: int) -> None:
        """Guard the term by a gate of `variable`, unless that is latent or blanked already."""
        district, network = self.district, self.network
        self._unseen |= 1 << variable & district.premise
        if (indicator := district.guard_of.get(variable)) is None:
            return
        if not district.dag.selection >> indicator & 1:
            self._unseen |= 1 << variable
        if self.guarded >> indicator & 1:
            return
        self.guarded |= 1 << indicator
        node, via = district.guards[indicator]
        if not (district.target.given | district.target.do) >> via & 1:
            self._shown |= 1 << indicator
        coin = network.coin(via)
        if via != indicator:
            network.check(indicator, coin)
            self._to_hide.append(via)
        self._check(node).guards.append(Guard((coin,), int(via != indicator)))

    def _confound(self, check: Bit, to_treatment: list[int], to_check: list[int]) -> None:
        """Guard the check by the treatment's agreeing with a cause that they share."""
        cause, copies = self.network.coin(to_treatment[0]), []
        for path in (to_treatment, to_check[:-1]):
            bit = cause
            for node in path[1:]:
                bit = self.network.check(node, bit)
            copies.append(bit)
        self._to_hide += to_treatment[:-1] + to_check[:-1]
        check.guards.append(Guard(tuple(copies), len(to_treatment) + len(to_check) - 3))
