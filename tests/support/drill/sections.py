"""Sixteen clients who append, count, propose, approve and follow the log, as every release lets them."""

from collections import Counter

from tests.support.clients import PULSE, ok
from tests.support.servers import eventually


class Sections:
    def __init__(self, project, client_of, stopping):
        self.project, self.stopping = project, stopping
        self.appended, self.proposed, self.counted, self.followed = [], {}, [], []
        self.headings = ["Pricing Tiers", "Shipped Recently", "Open Decisions"]
        ok(project.owner.write(PULSE, "Counter", "0", "create"))
        jobs = [(self.append, project.agent("sales")) for _ in range(8)]
        jobs += [(self.count, project.agent("sales")) for _ in range(3)]
        jobs += [(self.propose, project.agent()) for _ in range(2)]
        jobs += [(self.approve, project.person(name, roles=["admin"])) for name in ("ana", "bo")]
        jobs += [(self.follow, project.agent("admin"))]
        self.jobs = [(job, client_of(caller)) for job, caller in jobs]

    def append(self, client, key):
        ok(client.write(client.random.choice(self.headings), f"- {key}", key, mode="append"))
        self.appended.append(key)

    def count(self, client, key):
        read = client("read_brain_section", file_name=PULSE, heading="Counter")
        result = client.write("Counter", str(int(read["content"]) + 1), key, expected_etag=read["etag"])
        assert result["status"] in ("ok", "CONFLICT"), result
        self.counted += [key] * (result["status"] == "ok")

    def propose(self, client, key):
        self.proposed[key] = ok(client.write(self.headings[-1], f"- {key}", key, mode="append"))["proposal_id"]

    def waiting(self, client, limit):
        """The proposals that these clients made. The review makes others."""
        proposals = client("list_proposals", limit=limit)["proposals"]
        return [each["proposal_id"] for each in proposals if each["agent_id"] != "system"]

    def approve(self, client, key):
        for id in self.waiting(client, limit=200 if self.stopping.is_set() else 5):
            result = client("approve_proposal", proposal_id=id, idempotency_key=f"{key} {id}")
            assert result["proposal_status"] == "approved", result

    def follow(self, client, _):
        more = True
        while more:
            page = client(
                "get_company_log_delta", since_entry_id=self.followed[-1]["id"] if self.followed else 0, limit=200
            )
            self.followed += page["entries"]
            more = page["has_more"]

    def check(self):
        (_, approver), (_, follower) = self.jobs[-2:]
        # A proposal needs no worker and an approval does, so under faults the approvers fall behind.
        behind = 0
        while ids := self.waiting(approver, limit=200):
            self.approve(approver, "at the end")
            behind += len(ids)
        self.follow(follower, "at the end")
        owner = self.project.owner
        lines = Counter(line[2:] for each in self.headings for line in owner.read_whole(PULSE, each).split("\n"))
        del lines["(nothing recorded yet)"]
        wanted = Counter([*self.appended, *self.proposed])
        assert lines == wanted, f"lost: {list(wanted - lines)}; doubled or unasked: {list(lines - wanted)}"
        assert int(owner.read(PULSE, "Counter")["content"]) == len(self.counted), "an increment was lost or doubled"
        heard = Counter(entry["summary"] for entry in self.followed if " number " in entry["summary"])
        assert heard == wanted + Counter(self.counted), "the delta missed or repeated an entry"
        with self.project.database() as conn:
            eventually(lambda: not conn.execute("SELECT FROM changes WHERE status = 'recorded'").rowcount)
        done = {"appends": len(self.appended), "increments": len(self.counted), "approvals": len(self.proposed)}
        return done | {"of them after the last fault": behind}
