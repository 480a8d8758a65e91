"""How well search ranks, on labelled sets loaded and asked over MCP: python -m benchmarks.relevance DATA"""

import argparse
import asyncio
import random
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks import labelled
from benchmarks.thin import Thin
from tests.conftest import UNLIMITED
from tests.support.clients import Project, ok
from tests.support.servers import Server


async def embedded(agent):
    while {"keyword_only", "not_embedded"} & (await agent.call("search_brain", query="any"))["coverage"].keys():
        await asyncio.sleep(1)


async def measure(project, corpus, args):
    """One note for each turn or paragraph, with no title. The score of each question."""
    agent = await Thin.connect(project.server.url, project.agent().key)
    texts, ids = list(corpus.texts.items()), {}
    if args.shuffle:
        random.Random(0).shuffle(texts)
    for id, text in texts:
        ids[ok(await agent.call("capture_note", text=text, path=f"Notes/{len(ids)}.md"))["path"]] = id
    if not args.keyword:
        await embedded(agent)
    scores = []
    for question, relevant in corpus.questions:
        hits = ok(await agent.call("search_brain", query=question))["hits"]
        # A starter file, or a second hit in one note, takes up a place and earns nothing.
        paths = [hit["path"] for hit in hits]
        found = [ids.get(path, "") if path not in paths[:n] else "" for n, path in enumerate(paths)]
        scores.append(corpus.measure(found, relevant))
    agent.close()
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds locomo/, cranfield/ and xquad/")
    parser.add_argument("--only", default="", help="the sets whose names start so")
    parser.add_argument("--keyword", action="store_true", help="with embeddings off")
    parser.add_argument("--shuffle", action="store_true", help="store the notes in a random order")
    args = parser.parse_args()
    corpora = [each for each in labelled.corpora(args.data) if each.name.lower().startswith(args.only.lower())]
    with Server(**UNLIMITED, EMBEDDING_MODEL="off" if args.keyword else None) as server:
        # One after another, since keys that search without pause at the same time are held to their shares.
        measured = [asyncio.run(measure(Project(server), corpus, args)) for corpus in corpora]
    sets = defaultdict(list)
    for corpus, scores in zip(corpora, measured, strict=True):
        sets[corpus.name, corpus.measure.__name__] += scores
    for (name, how), scores in sets.items():
        print(f"{name:12}{how + '@10':>10}{statistics.mean(scores):8.3f}{len(scores):7} questions")


if __name__ == "__main__":
    main()
