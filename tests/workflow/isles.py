import json
from pathlib import Path

from scripted import good_reply, said

SET = ["dataset.data_name=isles"]


RETRIEVAL = [
    *SET,
    "pattern_activation.enable=true",
    "path_relation.enable=true",
    "test.retrieval_only=true",
]


QUESTIONS = [
    ("Where was the founder of Sable Works born?", "Port Corin", ["firm", "person"]),
    ("Who is the keeper of Skerrow Light?", "Ilse Varn", ["table"]),
    ("What colour is the tower of Skerrow Light?", "green", ["photo"]),
]


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def load(path):
    return json.loads(Path(path).read_text())


def reply(request):
    text = said(request)
    if text == "Hello":
        return "Hi"
    if text.startswith("Each line is a question"):
        return (
            "5"
            if text.endswith("tower of Skerrow Light?")
            else "0"
            if "founder" in text[-40:]
            else "?"
        )
    if text.startswith("List the people"):
        return '{"names": ["Orin Market"]}'
    if "Answer A:" in text:
        return '{"choice": "B"}'
    if text.startswith(("Answer from", "Read the documents")):
        answer = next(
            answer for question, answer, _ in QUESTIONS if f"Question: {question}" in text
        )
        return "Answer: astray" if "joined:\n- " in text else f"So.\nAnswer: The {answer}.\nMore"
    return good_reply(request)


STAGE1, STAGE3 = "stage1_index_dataset", "stage3_qa_inference"
S1 = Path("data/isles/processed/stage1")
