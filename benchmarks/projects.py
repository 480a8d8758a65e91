"""One project alone, and beside 199 quiet ones: python -m benchmarks.projects"""

import asyncio

import psutil

from benchmarks.turns import DEFAULTS, Side, compare, report
from tests.support.clients import PULSE, Project, ok
from tests.support.servers import Server

PROJECTS = 200


def used_once(server):
    """Makes a project and uses it, so that whatever a project leaves in memory is there."""
    project = Project(server)
    agent = project.agent("sales", "first")
    ok(agent.write(PULSE, "Last year", "- Pro: $59 a month", mode="create"))
    ok(agent.search_brain(query="What does Pro cost?"))
    return project


def main():
    with Server(**DEFAULTS) as alone, Server(**DEFAULTS) as crowded:
        sides = [Side.of("Alone", used_once(alone)), Side.of(f"Among {PROJECTS}", used_once(crowded))]
        for _ in range(PROJECTS - 1):
            used_once(crowded)
        asyncio.run(compare(sides))
        report(*sides)
        for name in "api", "worker":
            few, many = (psutil.Process(side.server.pid(name)).memory_info().rss / 1e6 for side in sides)
            print(f"{f'Memory of the {name} (MB)':40}{few:12.0f}{many:12.0f}")


if __name__ == "__main__":
    main()
