# One rule for each job of captionlab.jobs.graph. Every output is an `update`: Snakemake leaves it in place,
# and the job keeps it if its receipt still holds. docs/pipeline.md explains why.

from captionlab.jobs.tables import TABLES
from captionlab.pipeline.wiring import Wiring

wiring = Wiring(workflow)
study = wiring.study
DATA, RESULTS = str(wiring.graph.layout.data), str(wiring.graph.layout.results)
shell.prefix(wiring.shell_prefix)


def output_of(job, path):
    if path in job.folders():
        return update(directory(str(path)))
    if path.suffix in (".png", ".html"):
        return report(update(str(path)), category=job.name.capitalize())
    return update(str(path))


for target in wiring.graph.possible_targets:

    rule:
        name:
            target
        input:
            RESULTS + "/report.html",
            RESULTS + f"/tables/{TABLES[target][0]}.csv",


for job in wiring.graph.jobs.values():

    rule:
        name:
            job.name
        input:
            wiring.inputs(job),
        output:
            [output_of(job, path) for path in (*job.outputs(), job.receipt)],
        log:
            str(job.log),
        priority: job.priority
        localrule: job.downloads
        threads: wiring.threads(job)
        resources:
            **wiring.resources(job),
        shell:
            "captionlab job {rule}"


onstart:
    wiring.start()
