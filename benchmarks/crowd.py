"""Many agents that each send a prompt every 30 seconds: python -m benchmarks.crowd DATA [--agents 500]

The brain is that of `benchmarks.million`, and each agent acts for a person who reads all of it. Sessions begin in a
first round, which brings their briefs. In the last, someone writes a note each second where all can read it.
"""

import argparse
import asyncio
import random
import statistics
import time
from pathlib import Path

from benchmarks.million import Corpus
from benchmarks.thin import Thin
from benchmarks.turns import settle
from commonbrain import features
from tests.conftest import UNLIMITED
from tests.support.clients import Project, ok
from tests.support.servers import Server

PERIOD_SECONDS = 30
ROUNDS = "Briefs", "Prompts", "Prompts among writes"


async def prompts(agent, questions, chance):
    """Gives the time that each of one agent's prompts took."""
    taken = []
    due = time.perf_counter() + chance.uniform(0, PERIOD_SECONDS)
    for _ in ROUNDS:
        await asyncio.sleep(due - time.perf_counter())
        answer = await agent.text("get_context", prompt=chance.choice(questions), session="one")
        assert '"error"' not in answer, answer
        # From when it was due, so that a server which falls behind is not excused.
        taken.append(time.perf_counter() - due)
        due += PERIOD_SECONDS
    return taken


async def writes(person, sentences):
    await asyncio.sleep(PERIOD_SECONDS * (len(ROUNDS) - 1))
    for number, sentence in enumerate(sentences[:PERIOD_SECONDS]):
        writing = asyncio.to_thread(person.write_file, file_name=f"Teams/wind/{number}.md", content=sentence)
        written, _ = await asyncio.gather(writing, asyncio.sleep(1))
        assert written["status"] == "ok", written


async def crowd(url, writer, keys, corpus):
    chance = random.Random(0)
    agents = [await Thin.connect(url, key) for key in keys]
    asking = [prompts(agent, corpus.questions, chance) for agent in agents]
    *taken, _ = await asyncio.gather(*asking, writes(writer, corpus.sentences))
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder that holds cranfield/")
    parser.add_argument("--agents", type=int, default=500)
    parser.add_argument("--passages", type=int, default=100_000)
    given = parser.parse_args()
    features.install()
    corpus = Corpus(given.data, 200)
    with Server(**UNLIMITED, EMBEDDING_MODEL=None, BACKUP_DIR="off") as server:
        project = Project(server)
        people = [project.person(f"person-{number}", teams=["wind"]) for number in range(given.agents)]
        agents = [project.agent(person=person.id) for person in people]
        corpus.load(project, given.passages)
        ok(agents[0].search_brain(query=corpus.questions[0]))
        settle(server)
        taken = asyncio.run(crowd(server.url, people[0], [agent.key for agent in agents], corpus))
    for name, times in zip(ROUNDS, zip(*taken, strict=True), strict=True):
        cuts = statistics.quantiles(times, n=20)
        print(f"{name}: p50 {1000 * cuts[9]:.0f} ms, p95 {1000 * cuts[18]:.0f} ms")


if __name__ == "__main__":
    main()
