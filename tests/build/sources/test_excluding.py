import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from gfmrag import Index, UsageError

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----"


def everything(index):
    return "\n".join(hit.text for hit in index.search("anything", 99).hits)


@pytest.fixture
def docs(write):
    for name in ("a.md", "drafts/b.md", "sub/drafts/c.txt", "sub/d.log", "sub/e.txt"):
        write(f"docs/{name}", f"This is {name}.")


def test_secrets_and_noise_stay_out_but_documents_do_not(index, write):
    write("repo/.git/HEAD", "")
    write("repo/.gitignore", "\ufeff*.log\r\nbuild/\r\n")
    write("repo/app/sub/.gitignore", "!kept.log\n/local.toml\n")
    kept = ["a.toml", "build/a.md", "node_modules/x/README.md", "sub/kept.log", "local.toml"]
    out = ["a.log", "build/a.toml", "sub/local.toml", "node_modules/x/a.css", "env/lib/a.cfg"]
    out += ["prod.env", "id_rsa", "secrets.yaml", "gcp-credentials.json", "package-lock.json"]
    out += ["poetry.lock", "a.min.js", "env/pyvenv.cfg"]
    for name in [*kept, *out, ".env"]:
        write(f"repo/app/{name}", "Text.")
    reports = index.add("repo/app")
    assert {r.source.removeprefix("repo/app/"): r.status for r in reports} == {
        **dict.fromkeys(kept, "added"),
        **dict.fromkeys(out, "skipped"),
    }
    assert index.add("repo/app/build")[1].status == "added"  # it was asked for by name


def test_a_private_key_is_blanked_and_reported(index, write):
    (report,) = index.add(write("a.conf", f"host = quay\nkey = {KEY}\nport = 22"))
    assert report.message == "Left out: private keys."
    assert ["MIIE" in everything(index), "port = 22" in everything(index)] == [False, True]


def test_what_comes_to_be_ignored_leaves(index, write):
    index.add(write("docs/a.log", "One.").parent, write("b.txt", "Two."))
    write("docs/.gitignore", "*.log")
    assert "removed" in {report.status for report in index.add("docs")}
    assert list(index.sources()) == ["b.txt"]


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("drafts", {"drafts/b.md", "sub/drafts/c.txt"}),
        ("/drafts/", {"drafts/b.md"}),
        ("docs/drafts/", {"drafts/b.md"}),
        ("./sub", {"sub/drafts/c.txt", "sub/d.log", "sub/e.txt"}),
        ("*.txt", {"sub/drafts/c.txt", "sub/e.txt"}),
        ("sub/*.txt", {"sub/e.txt"}),
    ],
)
def test_an_exclusion_takes_files_out_and_is_remembered(pattern, gone, docs, index):
    index.add("docs")
    whole = set(index.sources())
    left = whole - {f"docs/{name}" for name in gone}
    for sources, exclude in ((["docs"], [pattern]), (["docs"], ()), (["docs/sub", "."], ())):
        assert "failed" not in {r.status for r in index.add(*sources, exclude=exclude)}
        assert set(index.sources()) == left
    index.add("docs", exclude="none")
    assert set(index.sources()) == whole


def test_exclusions_follow_their_folder_and_go_with_it(docs, index, encoder):
    index.add("docs", exclude=["drafts"])
    Path("docs").rename("papers")
    index.add("papers")
    assert list(index.sources()) == ["papers/a.md", "papers/sub/d.log", "papers/sub/e.txt"]
    for name in ("papers", "index"):
        shutil.copytree(name, f"copy/{name}")
    with Index("copy/index", encoder=encoder) as copy:
        copy.add("copy/papers")
        assert "drafts" not in everything(copy)
    index.remove("papers")
    index.add("papers")
    assert "papers/drafts/b.md" in index.sources()
    with pytest.raises(UsageError, match="empty"):
        index.add("papers", exclude=[" "])


def test_an_excluded_picture_is_not_reached_through_a_note(index, write):
    write("docs/a.md", "![A pier](private/p.png)")
    write("docs/private/p.png", "")
    index.add("docs/a.md")
    assert index.search("pier").hits[0].pictures
    index.add("docs", exclude="private")
    assert not index.search("pier").hits[0].pictures


def test_an_unrelated_caption_is_reported_and_removed_by_its_name(index, write):
    write("docs/report.txt", "Salaries rise in May.")
    Image.new("RGB", (2, 2)).save("docs/report.png")
    (report,) = index.add("docs")
    assert report.message.endswith("gfmrag remove docs/report.txt")
    assert [(r.source, r.status) for r in index.remove("docs/report.txt")] == [
        ("docs/report.txt", "removed")
    ]
    assert everything(index) == "report"
    index.add("docs")
    assert everything(index) == "report"
    index.add("docs/report.txt")
    assert everything(index) == "Salaries rise in May."


def test_skipped_files_are_summed_up_by_kind(run, write):
    for name in ["a.txt", "b.doc", *(f"{n}.bin" for n in range(30))]:
        write(f"docs/{name}", "Text.")
    assert run("index", "docs")[2].splitlines() == [
        "Skipped 30 files (docs/0.bin, docs/1.bin, docs/10.bin, …): There is no reader for .bin "
        "files.",
        "Skipped docs/b.doc: There is no reader for .doc files. Save it as .docx.",
    ]
    reports = json.loads(run("index", "docs", "--exclude", "*.bin", "--json")[1])["reports"]
    assert sum(each["message"] == "An exclusion leaves it out." for each in reports) == 30


def test_a_quotation_stays_until_its_original_is_indexed(index, write):
    said, head = "The crane on the north quay is stuck again.", "From: a@b.example\nSubject: "
    write("mail/a.eml", f"{head}Crane\nMessage-ID: <1@b>\n\n{said}\n")
    index.add(
        write("mail/b.eml", f"{head}Re: Crane\nIn-Reply-To: <1@b>\n\nI will come.\n\n> {said}\n")
    )
    assert everything(index).count(said) == 1
    index.add("mail")
    assert (len(index.sources()), everything(index).count(said)) == (2, 1)


def test_a_doubtful_name_is_judged_by_what_the_file_holds(index, write):
    kept = {
        "auth.yaml": "provider: oidc\ntoken_lifetime: 3600\npassword: ${PASSWORD}",
        "tokens.json": '{"colour": {"primary": "#ff0000"}}',
        "password-policy.toml": "least_length = 12",
        "api-keys.md": "How to get one.",
        "screen-lock.yaml": "after: 5",
        "site.env.css": "a {}",
    }
    out = {
        "a/auth.yaml": "user: ada\r\npassword: hunter2\r\n",
        "a/token.json": '{"refresh_token": "1//abc", "scopes": []}',
        "a/keys.toml": 'maps = "a8f3k2j9d8s7f6g5h4j3k2l1"',
        "a/env.sh": "export DB_PASSWORD=hunter2",
        "a/api-keys.json": "{}",
        "a/pylock.toml": "a = 1",
    }
    for name, text in (kept | out).items():
        write(f"app/{name}", text)
    index.add("app")
    assert set(index.sources()) == {f"app/{name}" for name in kept}


def test_an_access_token_is_blanked_and_reported(index, write):
    (report,) = index.add(write("a.conf", f"github = ghp_{'a1' * 18}"))
    assert (report.message, "a1" in everything(index)) == ("Left out: access tokens.", False)


@pytest.mark.parametrize("by_gitignore", [True, False])
def test_a_later_pattern_takes_a_file_back_in(by_gitignore, index, write):
    patterns = ["[", "out/*", "!out/kept.log", "sub/*/"]
    for name in ("out/kept.log", "out/a.log", "sub/b.log", "sub/deep/c.log"):
        write(f"app/{name}", "Text.")
    write("app/.gitignore", "\n".join(patterns * by_gitignore))
    index.add("app", exclude=[] if by_gitignore else patterns)
    assert list(index.sources()) == ["app/out/kept.log", "app/sub/b.log"]


def test_a_name_with_brackets_can_be_excluded_and_says_how_to_return(index, write):
    copy = write("docs/a [1].txt", "One.")
    index.add(write("docs/a.txt", "Two.").parent, exclude=copy.name)
    assert list(index.sources()) == ["docs/a.txt"]
    assert "--exclude none" in index.add(copy)[0].message


def test_the_patterns_of_a_folder_do_not_reach_the_uploads_below_it(docs, index, write):
    index.add(".", exclude="*.txt")
    index.add(write("index/uploads/sent.txt", "One."))
    index.add(".")
    assert [name for name in index.sources() if ".txt" in name] == ["index/uploads/sent.txt"]
