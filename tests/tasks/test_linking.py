import pickle

import pandas as pd
import pytest

import nonstd
from nonstd.case.results import decode_result, encode_result
from nonstd.tasks.linking.pipeline import explain_link, link_corpus, validate_split_half
from nonstd.tasks.linking.results import LinkingResult, LinkingWarning

pytestmark = pytest.mark.slow

CORPUS = nonstd.read("demo-accounts")
POSTS = CORPUS.to_frame()


def link_posts(posts, **options):
    return nonstd.link(posts["text"], posts["author"], **options)


@pytest.fixture(scope="module")
def result():
    return link_posts(POSTS)


def test_the_second_account_is_linked_and_the_reposter_is_not(result):
    pairs = result.to_frame()
    assert pairs.columns.tolist() == ["a", "b", "score", "linked"]
    assert pairs.query("linked")[["a", "b"]].to_numpy().tolist() == [
        ["PrizeMarrows", "happy_customer_77"]
    ]
    assert pairs["score"].is_monotonic_decreasing
    [repost] = result.reposts
    assert (repost.account, repost.source) == ("garden_tips_daily", "soil_nerd")
    assert repost.direction_known and len(repost.rows) == repost.text_count == 8
    assert result.too_short == ()
    matches = result.get_best_matches().set_index("account")
    assert len(matches) == 8 and matches.loc["happy_customer_77", "best match"] == "PrizeMarrows"
    assert link_corpus(CORPUS).to_frame().equals(pairs)


def test_the_result_survives_serialization(result):
    decoded = decode_result(encode_result(result), LinkingResult)
    for copy in (decoded, pickle.loads(pickle.dumps(result))):
        assert copy.get_best_matches().equals(result.get_best_matches())
        assert copy.reposts == result.reposts


def test_evidence_is_oriented_as_the_result_lists_the_pair(result):
    matches = result.get_best_matches().query("linked")
    assert len(matches) == 2
    for account, match in zip(matches["account"], matches["best match"], strict=True):
        explanation = explain_link(CORPUS, result, result.get_pair_index(account, match))
        assert explanation.evidence.leader == "PrizeMarrows"
        assert list(explanation.ids) == CORPUS.ids[CORPUS.authors == "happy_customer_77"].tolist()
    with pytest.raises(nonstd.InputError, match="nobody"):
        result.get_pair_index("PrizeMarrows", "nobody")


def test_different_authors_are_not_linked():
    assert link_posts(POSTS[POSTS["author"] != "happy_customer_77"]).link_count == 0


def test_dates_distinguish_the_original_from_the_copy():
    posts = POSTS[POSTS["author"] != "garden_tips_daily"]
    copies = posts[posts["author"] == "sunflowerjo"].assign(author="mirror", date="2020-01-01")
    posts = pd.concat([posts, copies], ignore_index=True)
    [undated] = link_posts(posts).reposts
    assert not undated.direction_known
    [dated] = link_posts(posts, dates=posts["date"]).reposts
    assert (dated.account, dated.source, dated.direction_known) == ("sunflowerjo", "mirror", True)
    assert posts["text"][list(dated.rows)].tolist() == posts["text"][list(dated.originals)].tolist()
    corpus = nonstd.Corpus(posts.assign(id=posts.index.astype(str)))
    assert link_corpus(corpus).reposts == (dated,)


def test_rows_without_an_account_do_not_shift_repost_rows():
    texts, accounts = ["hello", *POSTS["text"]], [None, *POSTS["author"]]
    [repost] = nonstd.link(texts, accounts).reposts
    assert {accounts[row] for row in repost.rows} == {"garden_tips_daily"}


def test_shared_greetings_are_not_reposts_and_a_short_account_is_reported():
    names = POSTS["author"].unique()[:8].tolist()
    texts = [*POSTS["text"], *["thanks"] * 8, *["see you there"] * 8, "hello there"]
    result = nonstd.link(texts, [*POSTS["author"], *names, *names, 7])
    assert len(result.reposts) == 1 and result.too_short == (7,)


def test_four_accounts_are_compared_with_a_warning():
    result = link_posts(POSTS[POSTS["author"].isin(POSTS["author"].unique()[1:5])])
    assert result.compared_count == 4 and result.warnings == (LinkingWarning.FEW_ACCOUNTS,)


@pytest.mark.parametrize(
    ("texts", "accounts", "keyword"),
    [
        ([], [], "at least 4 accounts"),
        (["", "", "", ""], [1, 2, 3, 4], "at least 4 accounts"),
        (POSTS["text"], [1, 2] * 44, "at least 4 accounts"),
        (["hi"] * 3_001, range(3_001), "maximum is 3,000"),
        (POSTS["text"], ["ann"], "88 texts but 1 accounts"),
        (CORPUS, POSTS["author"], "corpus.texts"),
    ],
)
def test_invalid_input_is_rejected(texts, accounts, keyword):
    with pytest.raises(nonstd.InputError, match=keyword):
        nonstd.link(texts, accounts)


def test_split_half_validation_links_one_authors_halves_and_not_two_authors():
    demo = nonstd.read("demo").to_frame()
    validation = validate_split_half(nonstd.Corpus(demo))
    # The demo's authors come in pairs of similar style, which mask each other.
    assert validation.tested_count == 8 and validation.linked_count >= 2

    # Each account's later half is by a reference author.
    reference = nonstd.read("demo-reference").to_frame()
    accounts = dict(zip(reference["author"].unique(), demo["author"].unique(), strict=False))
    later = reference.assign(author=reference["author"].map(accounts)).dropna(subset="author")
    mixed = pd.concat([demo.groupby("author").head(12), later], ignore_index=True)
    corpus = nonstd.Corpus(mixed[["author", "text"]].assign(id=mixed.index.astype(str)))
    validation = validate_split_half(corpus)
    assert (validation.tested_count, validation.linked_count) == (8, 0)


def test_accounts_of_one_text_cannot_be_split():
    joined = POSTS.groupby("author", as_index=False).agg(
        id=("id", "first"), text=("text", " ".join)
    )
    validation = validate_split_half(nonstd.Corpus(joined))
    assert (validation.tested_count, validation.linked_count) == (0, 0)
