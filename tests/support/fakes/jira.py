"""A fake Jira server with one project."""

import re
from itertools import count

from tests.support.fakes.server import FakeResponse, JsonServer

PAGE_SIZE = 20


class FakeJira(JsonServer):
    """The REST API of Jira Cloud if `cloud` is true, otherwise that of Jira Data Center."""

    def __init__(self, cloud):
        super().__init__()
        self.cloud = cloud
        self.issues = {}
        # If set, requests without this Authorization header see no issues.
        self.authorization = None
        self.project_type = "software"
        self._counter = count(10_000)

    def create_issue(self, summary, description="", **fields):
        """Create an open issue and return its key."""
        key = f"TARN-{next(self._counter)}"
        self.issues[key] = {"summary": summary, "description": self._build_body(description), "comment": []}
        self.edit_issue(key, reporter={"name": "reporter-a"}, status={"name": "Open"}, **fields)
        return key

    def edit_issue(self, key, **fields):
        """Set `fields` on the issue `key` and advance its `updated` timestamp."""
        self.issues[key].update(fields, updated=f"2025-03-03T09:00:00.{next(self._counter)}+0000")

    def add_comment(self, key, text, is_internal=False, **fields):
        """Add a comment to the issue `key`. `is_internal` makes it a service desk's internal note."""
        comment = {
            "id": str(next(self._counter)),
            "body": self._build_body(text),
            "author": {"name": "maintainer-a"},
            "properties": [{"key": "sd.public.comment", "value": {"internal": is_internal}}],
        }
        if self.cloud:
            comment["jsdPublic"] = not is_internal
        self.edit_issue(key, comment=[*self.issues[key]["comment"], comment | fields])

    def handle_request(self, request):
        is_authorized = self.authorization in (None, request.headers.get("authorization"))
        api_prefix_pattern = r"^/rest/api/[23]/" if self.cloud else r"^/rest/api/2/"
        match re.sub(api_prefix_pattern, "", request.path).split("/"):
            case ["serverInfo"]:
                return FakeResponse({"deploymentType": "Cloud" if self.cloud else "Server"})
            case ["myself"]:
                return FakeResponse({"name": "maintainer-a"}) if is_authorized else FakeResponse({}, 401)
            case ["search"] if self.cloud:
                return FakeResponse({"errorMessages": ["The requested API has been removed."]}, 410)
            case ["search", *subpath] if subpath == (["jql"] if self.cloud else []):
                # Jira answers an unauthorized search with an empty result, not with an error.
                return self._search_issues(request.query, self.issues if is_authorized else {})
            case ["issue", issue_id, "comment"] if f"TARN-{issue_id}" in self.issues:
                return self._list_comments(f"TARN-{issue_id}", request.query)
        return super().handle_request(request)

    def _build_body(self, text):
        """Return `text` in Atlassian Document Format for Cloud, and unchanged for Data Center."""
        if not self.cloud:
            return text
        paragraph = {"type": "paragraph", "content": [{"type": "text", "text": text}]}
        return {"type": "doc", "content": [paragraph]}

    def _list_comments(self, key, query):
        comments = self.issues[key]["comment"]
        start = int(query["startAt"])
        page = comments[start : start + PAGE_SIZE]
        if query.get("expand") != "properties":
            page = _strip_properties(page)
        return FakeResponse({"comments": page, "total": len(comments)})

    def _search_issues(self, query, issues):
        keys = _evaluate_jql(query["jql"], issues)
        if keys is None:
            return FakeResponse({"errorMessages": ["Error in the JQL Query."]}, 400)
        start = int(query.get("nextPageToken" if self.cloud else "startAt", 0))
        end = start + PAGE_SIZE
        page = [self._serialize_issue(key, query["fields"].split(",")) for key in keys[start:end]]
        if not self.cloud:
            return FakeResponse({"issues": page, "startAt": start, "total": len(keys)})
        if end >= len(keys):
            return FakeResponse({"issues": page, "isLast": True})
        return FakeResponse({"issues": page, "isLast": False, "nextPageToken": str(end)})

    def _serialize_issue(self, key, field_names):
        comments = self.issues[key]["comment"]
        fields = self.issues[key] | {
            "comment": {"comments": _strip_properties(comments[-PAGE_SIZE:]), "total": len(comments)},
            "project": {"projectTypeKey": self.project_type},
        }
        return {
            "id": key.removeprefix("TARN-"),
            "key": key,
            "fields": {name: fields.get(name) for name in field_names},
        }


def _evaluate_jql(jql, issues):
    """Return the keys of the `issues` that match `jql`, or None if `jql` is invalid or unsupported."""
    condition, *order_clauses = re.split(r"(?i) ?order by ", jql)
    if len(order_clauses) > 1:
        return None
    if match := re.fullmatch(r"id in \((.*)\)", condition):
        return [key for key in issues if key.removeprefix("TARN-") in match[1].split(",")]
    if match := re.fullmatch(r"labels = (\w+)", condition):
        return [key for key in issues if match[1] in issues[key].get("labels", ())]
    if condition.startswith("created >"):
        return list(issues)
    return None


def _strip_properties(comments):
    return [{name: value for name, value in comment.items() if name != "properties"} for comment in comments]
