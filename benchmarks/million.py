"""How search grows with a brain: python -m benchmarks.million DATA [--passages 20000 200000 1000000]

The passages are three of Cranfield's sentences each, and the questions are its own. The rows are loaded straight
into PostgreSQL. A passage's embedding is the mean of its sentences', and only the questions' words get postings.
Twice as many other questions are asked first, as a server in use would have been.
"""

import argparse
import asyncio
import statistics
import struct
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.search import Material
from benchmarks.thin import Thin
from commonbrain import features
from commonbrain.core.access.store import callers
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.notes.rules import terms
from commonbrain.search import embedders
from commonbrain.search.rules import asking
from commonbrain.search.store import index
from commonbrain.search.store.postings import BLOCK, ENTRIES, ENTRY
from commonbrain.search.views import finding, meaning
from commonbrain.settings import Settings
from tests.conftest import UNLIMITED
from tests.support.clients import Project, ok
from tests.support.servers import Server

SECTIONS, FIRST = 50, 2 * BLOCK

# Each hundredth note is in Company. The rest are a team's.
ROWS = """
    CREATE TEMP TABLE made AS SELECT k, 'n_' || k / {sections} AS note, 's_' || k AS section, k % {sections} AS place,
        CASE WHEN k / {sections} % 100 = 0 THEN 'Company' ELSE 'Teams/wind' END AS space,
        concat_ws(' ', x.text, y.text, z.text) AS text
        FROM picks JOIN sentences x ON x.n = a JOIN sentences y ON y.n = b JOIN sentences z ON z.n = c ORDER BY k;
    INSERT INTO notes (project_id, id, space, inside, path_key, kind, sensitivity, author, due_told, trashed,
                       section_ids, version, first_seq, seq)
        SELECT '{project}', note, space, note || '.md', lower(space) || '/' || note || '.md', 'page', 'normal', 'owner',
               false, false, note || array_agg(section ORDER BY k), 'v', {seq}, {seq} FROM made GROUP BY note, space;
    INSERT INTO sections (project_id, id, note_id, level, title, head, body, writers, view, chain, deleted)
        SELECT '{project}', section, note, 2, place::text, '## ' || place || E'\\n', text, ARRAY['owner'], '',
               ARRAY[section, note, space], false FROM made
        UNION ALL SELECT '{project}', note, note, 0, '', '', '', ARRAY['owner'], '', ARRAY[note, space], false
        FROM made WHERE place = 0;
    INSERT INTO revisions (project_id, note_id, seq, section_id, digest, record, salt)
        SELECT '{project}', note, {seq}, section, '', '{{"keep": 0, "tail": ""}}', '' FROM made;
    INSERT INTO passages (project_id, number, note_id, section_id, start, seq, activity, length, asks, gist, digest,
                          name, heading, text, terms)
        SELECT '{project}', k + {first}, note, section, 0, {seq}, false, length(text) / 6, false,
               hashtextextended(text, 0), '', '', place::text, text, '' FROM made;
    DROP TABLE made, picks, sentences"""


class Corpus:
    def __init__(self, data, questions):
        material, self.embedder = Material(data), embedders.chosen(Settings().embedding)
        self.sentences, self.questions = material.sentences[::3], material.questions[-questions:]
        self.earlier_questions = material.questions[:-questions][-2 * questions :]
        self.vectors = np.array(self.embedder.passages(self.sentences), "f4")
        sought = [term for question in self.questions for term in asking.asked(question).weights]
        counted = [terms.count(sentence)[0] for sentence in self.sentences]
        self.terms = [term for term in sorted(set().union(*counted)) if any(each.matches(term) for each in sought)]
        self.counts = np.array([[counts[term] for term in self.terms] for counts in counted], "u1")

    def load(self, project, size):
        """Fills a project, in one transaction so that the worker embeds none of it."""
        picks = np.random.default_rng(0).integers(len(self.sentences), size=(size, 3))
        seq = project.put("Company/First.md", "First")["log_id"]
        with project.database() as conn:
            with conn.transaction():
                conn.execute("SET LOCAL session_replication_role = replica; SET LOCAL work_mem = '256MB'")
                conn.execute("CREATE TEMP TABLE sentences (n int, text text)")
                conn.execute("CREATE TEMP TABLE picks (k int, a int, b int, c int)")
                conn.cursor().executemany("INSERT INTO sentences VALUES (%s, %s)", list(enumerate(self.sentences)))
                with conn.cursor().copy("COPY picks FROM STDIN") as copy:
                    copy.write("".join(f"{k}\t{a}\t{b}\t{c}\n" for k, (a, b, c) in enumerate(picks.tolist())))
                conn.execute(ROWS.format(project=project.id, seq=seq, sections=SECTIONS, first=FIRST))
                blocks = [(FIRST + start, picks[start : start + BLOCK]) for start in range(0, size, BLOCK)]
                self._postings(conn, project.id, blocks)
                self._embeddings(conn, project.id, blocks)
                conn.execute(
                    """UPDATE search_indexes SET last_number = %s, model = %s, embedded_seq = %s, embedded_number = %s
                       WHERE project_id = %s""",
                    [FIRST + size, self.embedder.name, seq, FIRST + size, project.id],
                )
                index.renew(conn, project.id)
            conn.execute("VACUUM ANALYZE")

    def _postings(self, conn, project, blocks):
        with conn.cursor().copy("COPY postings (project_id, term, block, entries) FROM STDIN BINARY") as copy:
            copy.set_types(["text", "text", "int4", "bytea"])
            for first, picks in blocks:
                counts = self.counts[picks].sum(axis=1).T
                of_term, at = np.nonzero(counts)
                entries = np.rec.fromarrays([first + at, counts[of_term, at]], dtype=ENTRIES).tobytes()
                ends = (np.searchsorted(of_term, range(len(self.terms) + 1)) * ENTRY.size).tolist()
                for term, start, end in zip(self.terms, ends, ends[1:], strict=False):
                    if end > start:
                        copy.write_row([project, term, first // BLOCK, entries[start:end]])

    def _embeddings(self, conn, project, blocks):
        width = self.vectors.shape[1]
        with conn.cursor().copy("COPY embeddings (project_id, number, digest, vector) FROM STDIN BINARY") as copy:
            copy.set_types(["text", "int4", "text", "bytea"])
            for first, picks in blocks:
                vectors = self.vectors[picks].sum(axis=1)
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
                for number, vector in enumerate(vectors.astype(">f2"), first):
                    copy.write_row([project, number, "", struct.pack(">hh", width, 0) + vector.tobytes()])


def cpu_seconds(server):
    """Of the API and of PostgreSQL, by process."""
    used = defaultdict(float)
    for process in [psutil.Process(server.pid("api")), *psutil.Process(server.pid("postgres")).children()]:
        with suppress(psutil.NoSuchProcess):
            used[process.pid] = sum(process.cpu_times()[:2])
    return used


async def timed(server, agent, questions, before=None):
    taken, cpu = [], []
    for question in questions:
        if before:
            await before()
        used = cpu_seconds(server)
        began = time.perf_counter()
        answer = await agent.call("search_brain", query=question)
        taken.append(time.perf_counter() - began)
        cpu.append(sum(now - used[pid] for pid, now in cpu_seconds(server).items()))
        assert "keyword_only" not in answer["coverage"], answer
    return f"{1000 * statistics.median(taken):.0f} ms ({1000 * statistics.median(cpu):.0f} of CPU)"


async def timings(project, who, earlier, questions):
    server, agent = project.server, await Thin.connect(project.server.url, who.key)

    async def write():
        ok(await agent.call("capture_note", text=f"A remark at {time.time()}."))

    first = await timed(server, agent, earlier[:1])
    await timed(server, agent, earlier)
    usual = await timed(server, agent, questions)
    after_a_write = await timed(server, agent, questions[:10], write)
    return f"first {first}; p50 {usual}; straight after a write {after_a_write}"


def recall(project, who, corpus):
    """Gives the share of the ten best passages by exact cosines that the search's ten best hold."""
    shares = []
    with project.database() as conn:
        reader = Reader(conn, callers.by_key(conn, who.key))
        for question in corpus.questions:
            query, tens = finding.Query(question, corpus.embedder.query(question)), []
            for most in meaning.MOST_COMPARED_EXACTLY, 10**9:
                with patch.object(meaning, "MOST_COMPARED_EXACTLY", most), finding.snapshot(reader) as catalog:
                    tens.append({hit.passage.number for hit in finding.Searcher(reader, catalog, query).find(10).hits})
            shares.append(len(tens[0] & tens[1]) / len(tens[1]))
    return statistics.mean(shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder that holds cranfield/")
    parser.add_argument("--passages", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--questions", type=int, default=40)
    given = parser.parse_args()
    features.install()
    corpus = Corpus(given.data, given.questions)
    with Server(**UNLIMITED, EMBEDDING_MODEL=None, BACKUP_DIR="off") as server:
        for size in given.passages:
            project = Project(server)
            project.person("ana", teams=["wind"])
            readers = {"everything": project.agent(person="ana"), "1%": project.agent()}
            corpus.load(project, size)
            for turn, (name, who) in enumerate(readers.items()):
                # Each has questions of its own, so that neither finds the other's words cached.
                took = asyncio.run(timings(project, who, corpus.earlier_questions[turn::2], corpus.questions[turn::2]))
                print(f"{size:,} passages, a reader of {name}: {took}")
                print(f"  {recall(project, who, corpus):.1%} of the exact top ten", flush=True)
            memory = psutil.Process(server.pid("api")).memory_info().rss / 1e6
            print(f"  The API holds {memory:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
