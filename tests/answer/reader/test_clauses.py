def test_a_wrapped_clause_is_quoted_whole_and_an_amount_is_no_clause(index, write):
    clause = "2.1 The fee is at most\n3.5 million crowns."
    index.add(write("lease.txt", f"{clause}\n2.2 Keys are returned.\n\n2.1 million people came."))
    assert index.ask("What does clause 2.1 say?").answer.split() == clause.split()
