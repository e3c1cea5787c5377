"""The steps "changes", "groups" and "links"."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from nonstd.detection.arrays import lengths_to_bounds
from nonstd.errors import InputError
from nonstd.progress import track_progress
from nonstd.scoring.change_points import (
    compute_multiple_testing_penalty,
    find_passage_spans,
    generate_seeded_intervals,
)
from nonstd.scoring.embedding import embed_in_parallel
from nonstd.scoring.normalization import compute_cosines
from nonstd.scoring.sampling import extract_uncopied_prefixes
from nonstd.scoring.splits import (
    CandidateSplit,
    EmbeddingSequence,
    SplitCalibrator,
    find_best_split,
)
from nonstd.tasks.clustering import pipeline as clustering
from nonstd.tasks.clustering.merge_tree import build_merge_tree, sum_over_merges
from nonstd.tasks.linking import pipeline as linking
from nonstd.tasks.linking.candidates import (
    AccountProducts,
    build_link_calibrator,
    find_candidate_pairs,
)
from nonstd.training.calibrators.base import Parameters, fit_networks, has_long_texts, round_arrays
from nonstd.training.population import AuthorHistories, Population
from nonstd.training.trials import (
    MIN_SEQUENCE_AUTHORS,
    MIN_SEQUENCE_TEXTS,
    TrialSampler,
)

# False alarm rates for one author's sequence: as a whole, and in any of its intervals. That for
# documents is lower, because real ones keep a topic for longer than the population's short posts.
_MESSAGE_ALARM_RATE, _DOCUMENT_ALARM_RATE, _INTERVAL_ALARM_RATE = 0.04, 0.02, 0.01
_RANGE_COVERAGE = 0.9  # the fraction of true change points within their reported range
_MAX_SEQUENCE_TRIALS, _MIN_SEQUENCE_TRIALS = 900, 100  # for each domain
_SCANNED_TRIAL_RATIO, _MAX_SEQUENCE_AUTHORS, _DOCUMENT_TEXTS = 10 / 9, 400, 6
_SHORT_HISTORIES_MESSAGE = (
    f"The step 'changes' needs {MIN_SEQUENCE_AUTHORS} held-out authors with {MIN_SEQUENCE_TEXTS} "
    "distinct texts each. Add longer histories, or select the other steps with --only."
)


class _EmbeddedHistories(NamedTuple):
    sequence: EmbeddingSequence
    bounds: np.ndarray  # author i has the rows bounds[i]:bounds[i + 1]


def fit_split_calibrators(population: Population) -> Parameters:
    """Fit one `SplitCalibrator` for messages, and one for the sentences of documents."""
    domains = select_long_histories(population)
    documents = [_split_into_passages(domain) for domain in domains if has_long_texts(domain.texts)]
    if not (message_domains := _embed_histories(domains)):
        raise InputError(_SHORT_HISTORIES_MESSAGE)
    count = population.scale_trial_count(_MAX_SEQUENCE_TRIALS, _MIN_SEQUENCE_TRIALS)
    for_messages = for_documents = _fit_split_calibrator(
        message_domains, count, _MESSAGE_ALARM_RATE
    )
    if document_domains := _embed_histories(documents):
        for_documents = _fit_split_calibrator(document_domains, count, _DOCUMENT_ALARM_RATE)
    return {"messages": for_messages, "document": for_documents}


def select_long_histories(population: Population) -> list[AuthorHistories]:
    """Return the longest held-out histories of each domain that has enough of them."""
    domains = [
        histories.take(np.sort(np.argsort(-histories.sizes, kind="stable")[:_MAX_SEQUENCE_AUTHORS]))
        for histories in population.get_held_out_histories(MIN_SEQUENCE_TEXTS)
        if len(histories) >= MIN_SEQUENCE_AUTHORS
    ]
    if not domains:
        raise InputError(_SHORT_HISTORIES_MESSAGE)
    return domains


def _split_into_passages(histories: AuthorHistories) -> AuthorHistories:
    """Join each author's first texts into a document with changing topics, and split that."""
    documents = ("\n\n".join(texts[:_DOCUMENT_TEXTS]) for texts in histories)
    passages = ([text[start:end] for start, end in find_passage_spans(text)] for text in documents)
    return AuthorHistories(filter(None, passages))


def _embed_histories(domains: list[AuthorHistories]) -> list[_EmbeddedHistories]:
    """Embed the texts that are not copies, and drop a domain with too few long histories left."""
    embedded = []
    for histories in domains:
        sequence = EmbeddingSequence.from_texts(histories.texts)
        rows = np.flatnonzero(sequence.word_counts)
        sizes = np.bincount(histories.codes[rows], minlength=len(histories))
        if np.sum(sizes >= MIN_SEQUENCE_TEXTS) >= MIN_SEQUENCE_AUTHORS:
            embedded.append(_EmbeddedHistories(sequence[rows], lengths_to_bounds(sizes)))
    return embedded


def _fit_split_calibrator(
    domains: list[_EmbeddedHistories], trial_count: int, alarm_rate: float
) -> Parameters:
    sampler, count = TrialSampler(), trial_count * (1 if len(domains) > 1 else 2)
    unchanged = [
        [
            sequence[trial.rows]
            for trial in sampler.sample_sequences(bounds, count, has_change=False)
        ]
        for sequence, bounds in domains
    ]
    negatives = [list(filter(None, map(find_best_split, sequences))) for sequences in unchanged]
    positives: list[list[tuple[CandidateSplit, int]]] = []
    for sequence, bounds in track_progress(domains, "Splicing histories", len(domains)):
        positives.append([])
        for rows, authors in sampler.sample_sequences(bounds, count, has_change=True):
            split, true_index = find_best_split(sequence[rows]), int(np.sum(authors == authors[0]))
            if split and np.isfinite(split.gains[true_index]):
                positives[-1].append((split, true_index))
    # One domain has too few authors, so its weights are averaged with those of all domains.
    shared = _fit_split_weights(list(chain(*negatives)), list(chain(*positives)), alarm_rate, 3)
    parameters: Parameters = {
        "weights": [
            (shared + _fit_split_weights(domain_negatives, domain_positives, alarm_rate, 1)) / 2
            for domain_negatives, domain_positives in zip(negatives, positives, strict=True)
        ],
        "kinds": _fit_domain_gate(negatives),
    }
    calibrator = SplitCalibrator.from_parameters(parameters)
    scanned_count = round(trial_count * _SCANNED_TRIAL_RATIO) // len(domains)
    scanned = [sequence for sequences in unchanged for sequence in sequences[:scanned_count]]
    penalty_weights = [
        _find_min_penalty_weight(sequence, calibrator)
        for sequence in track_progress(scanned, "Scanning histories", len(scanned))
    ]
    deficits = [
        split.gain_deficits[true_index]
        for split, true_index in chain(*positives)
        if calibrator.compute_margin(split) > 0
    ]
    parameters["crowding"] = max(np.quantile(penalty_weights, 1 - _INTERVAL_ALARM_RATE), 0)
    parameters["shortfall"] = np.quantile(deficits or [0], _RANGE_COVERAGE)
    return round_arrays(parameters)


def _fit_split_weights(
    negatives: list[CandidateSplit],
    positives: list[tuple[CandidateSplit, int]],
    alarm_rate: float,
    context_count: int,
) -> np.ndarray:
    """Fit a logistic regression, and subtract the threshold that `alarm_rate` of negatives exceed.

    The threshold is a quantile regression on the first `context_count` context features.
    """
    located = [
        split
        for split, index in positives
        if abs(split.index - index) <= 1 + len(split.gains) // 16
    ]
    splits = [*negatives, *located]
    inputs = np.array([[*split.separation_features, *split.context_features] for split in splits])
    model = LogisticRegression(max_iter=1_000).fit(inputs, np.arange(len(inputs)) >= len(negatives))
    weights, offset = np.append(model.coef_[0], 0.0), len(splits[0].separation_features)
    negative_inputs, context = inputs[: len(negatives)], slice(offset, offset + context_count)
    threshold = QuantileRegressor(quantile=1 - alarm_rate, alpha=1e-4, solver="highs-ipm")
    threshold.fit(negative_inputs[:, context], negative_inputs @ model.coef_[0])
    weights[context] -= threshold.coef_
    weights[-1] -= threshold.intercept_
    return weights


def _fit_domain_gate(splits: list[list[CandidateSplit]]) -> np.ndarray:
    """Fit a softmax over the domains. Each row has a domain's weights and then its intercept."""
    inputs = np.array([split.domain_features for split in chain(*splits)])
    weights = np.zeros((len(splits), inputs.shape[1] + 1))
    if len(splits) > 1:
        labels = np.repeat(np.arange(len(splits)), list(map(len, splits)))
        model = LogisticRegression(max_iter=1_000).fit(inputs, labels)
        # With two domains there is a single row, for the second against the first.
        weights[-len(model.coef_) :] = np.column_stack([model.coef_, model.intercept_])
    return weights


def _find_min_penalty_weight(sequence: EmbeddingSequence, calibrator: SplitCalibrator) -> float:
    """Return the least weight at which no interval is a false alarm, unless the widest one is."""
    results = [
        (
            calibrator.compute_margin(split),
            compute_multiple_testing_penalty(len(sequence), end - start),
        )
        for start, end in generate_seeded_intervals(len(sequence))
        if (split := find_best_split(sequence[start:end]))
    ]
    if not results or results[0][0] > 0:
        return 0
    return max((margin / penalty for margin, penalty in results[1:]), default=0)


_MAX_CLUSTERING_TRIALS, _MIN_CLUSTERING_TRIALS = 260, 130  # for each pool


def fit_merge_calibrator(population: Population) -> Parameters:
    """Fit the calibrator that predicts the fraction of a merge's pairs that have one author."""
    sampler, pools = TrialSampler(), []
    for table in population.held_out.values():
        for texts, authors in sampler.sample_text_pools(table):
            versions = [extract_uncopied_prefixes(texts, clustering.MAX_TEXT_WORDS)]
            if has_long_texts(texts):
                versions.append(sampler.sample_paragraphs(versions[0]))
            for embeddings in map(embed_in_parallel, versions):
                cosines = compute_cosines(embeddings.compute_products(embeddings))
                pools.append((cosines, embeddings.word_counts, authors))
    count = population.scale_trial_count(_MAX_CLUSTERING_TRIALS, _MIN_CLUSTERING_TRIALS)
    sampler = TrialSampler()
    trials = [
        (block, word_counts[trial.rows], trial.authors)
        for cosines, word_counts, authors in pools
        for trial, block in sampler.sample_clustering_trials(cosines, word_counts, authors, count)
    ]
    features, targets, merge_weights = [], [], []
    for cosines, word_counts, authors in track_progress(trials, "Grouping crowds", len(trials)):
        tree, is_target = build_merge_tree(cosines, word_counts), authors == authors[:, None]
        features.append(tree.features)
        targets.append(
            sum_over_merges(tree.linkage, 1.0 * is_target[None])[1][0] / tree.pair_counts
        )
        # Large merges matter most, but a large trial must not dominate the small ones.
        merge_weights.append(np.sqrt(tree.pair_counts / len(tree.pair_counts)))
    weights = np.concatenate(merge_weights)
    weights = weights.clip(max=8 * weights.mean())
    return {"networks": fit_networks(np.vstack(features), np.concatenate(targets), weights, 16)}


# For each account. Tweets, which share topics, get several times as many.
_FALSE_LINK_RATE = 0.0015
_ACCOUNT_POOLS, _ACCOUNT_POOL_AUTHORS = 2, 150  # the authors are counted for each domain
_MAX_LINKING_TRIALS, _MIN_LINKING_TRIALS = 600, 60  # for each pool


def fit_link_calibrator(population: Population) -> Parameters:
    """Fit the calibrator and the threshold for a pair of accounts having one author."""
    domains = [
        AuthorHistories(
            extract_uncopied_prefixes(texts, linking.MAX_TEXT_WORDS) for texts in domain
        )
        for domain in population.get_held_out_histories(min_texts=2)
    ]
    count = population.scale_trial_count(_MAX_LINKING_TRIALS, _MIN_LINKING_TRIALS)
    sampler, trials = TrialSampler(), []
    for pool_index in range(_ACCOUNT_POOLS):
        products, author_domains = _build_account_pool(domains, pool_index)
        samples = sampler.sample_linking_trials(author_domains, products.word_counts, count)
        for rows, authors in track_progress(samples, "Linking crowds", count):
            pairs = find_candidate_pairs(products[rows])
            trials.append((pairs, authors[pairs.a] == authors[pairs.b]))
    features = np.vstack([pairs.features for pairs, _ in trials])
    labels = [is_target for _, is_target in trials]
    weights = np.concatenate([np.full(len(array), len(array) ** -0.5) for array in labels])
    parameters = {"networks": fit_networks(features, np.concatenate(labels), weights, 12)}
    calibrator = build_link_calibrator(parameters)
    impostor_scores = np.concatenate(
        [pairs.compute_log_odds(calibrator)[~is_target] for pairs, is_target in trials]
    )
    false_link_count = _FALSE_LINK_RATE * sum(pairs.account_count for pairs, _ in trials)
    threshold = np.quantile(impostor_scores, 1 - false_link_count / len(impostor_scores))
    return parameters | {"threshold": round(float(threshold), 3)}


def _build_account_pool(
    domains: list[AuthorHistories], pool_index: int
) -> tuple[AccountProducts, np.ndarray]:
    """Return the inner products of three accounts for each author, and each author's domain."""
    sampler, accounts, author_domains = TrialSampler(pool_index), AuthorHistories(), list[int]()
    for domain_index, histories in enumerate(domains):
        word_counts = np.array([sum(len(text.split()) for text in texts) for texts in histories])
        authors = np.flatnonzero(word_counts >= 3 * linking.MIN_ACCOUNT_WORDS)
        if len(authors) > _ACCOUNT_POOLS * _ACCOUNT_POOL_AUTHORS:
            authors = authors[pool_index::_ACCOUNT_POOLS]
        authors = np.sort(authors[sampler.sample_indices(len(authors), _ACCOUNT_POOL_AUTHORS)])
        accounts = AuthorHistories([*accounts, *sampler.sample_accounts(histories.take(authors))])
        author_domains += [domain_index] * len(authors)
    embeddings = embed_in_parallel(accounts.texts, None, accounts.codes)
    return AccountProducts.from_embeddings(embeddings), np.array(author_domains)
