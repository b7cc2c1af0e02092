"""What the regret check and the reward check leave."""

from typing import Any, NamedTuple

from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.pages import render_page
from acres_ros.core.text_tables import TextTable, as_markdown

FORMAT = "acres-check-1"
REPORTS = ("report.html", "report.md", "report.json")


class Check(NamedTuple):
    kind: str
    passed: bool
    verdict: str
    tables: list[TextTable]
    figures: dict[str, Any]

    def draft(self, output: Output, farm_name: str, farm_hash: str) -> None:
        title = f"{self.kind.capitalize()} on {farm_name}"
        head = {"format": FORMAT, "kind": self.kind, "farm": farm_name, "farm_hash": farm_hash, "passed": self.passed}
        parts = [f"# {as_markdown(title)}", as_markdown(self.verdict), *(table.markdown() for table in self.tables)]
        page = render_page("evaluation/report.html.j2", title=title, lines=[self.verdict], tables=self.tables)
        write_json(output.draft / "report.json", head | self.figures)
        (output.draft / "report.md").write_text("\n\n".join(parts) + "\n", "utf-8")
        (output.draft / "report.html").write_text(page, "utf-8")
