"""Free text as numbers: what a ridge regression on its words says of the target."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from scalelab.kit import kind_of
from tabular.model.features import as_numbers

# Chinese and Japanese set no spaces, so each of their characters is a word.
_WORD = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[$£€!?]"
_MOST_TERMS, _MOST_CLASSES, _FOLDS = 20_000, 20, 5
_FEWEST_WORDS, _MOST_CATEGORIES = 2.5, 100


class TextModel(TypedDict):
    terms: list[str]
    rarities: list[float]
    weights: list[list[float]]  # for each output


def free_texts(features: pd.DataFrame) -> list[str]:
    """The columns of several words that their commonest values do not cover."""
    return [
        str(name)
        for name, values in features.items()
        if kind_of(values) == "text"
        and values.value_counts().loc[lambda n: n > 1].head(_MOST_CATEGORIES).sum()
        < values.count() / 2
        and values.dropna().head(1000).astype(object).str.count(_WORD).mean() >= _FEWEST_WORDS
    ]


def fit_texts(
    features: pd.DataFrame, target: "pd.Series[Any]"
) -> tuple[dict[str, TextModel], pd.DataFrame]:
    """Also the features with their texts scored, each by a fit that has not seen that text.

    Otherwise the model would trust the scores more than new rows deserve.
    """
    models = {}
    for name in free_texts(features):
        from sklearn.feature_extraction.text import TfidfVectorizer

        texts, answers = features[name].fillna(""), _answers(target)
        counter = TfidfVectorizer(**_options(), min_df=2, max_features=_MOST_TERMS)
        try:
            words = counter.fit_transform(texts)
        except ValueError:  # no word comes twice
            continue
        scores, folds = np.zeros_like(answers), pd.factorize(texts)[0] % _FOLDS
        for fold in np.unique(folds):
            scores[folds == fold] = words[folds == fold] @ _ridge(
                words[folds != fold], answers[folds != fold]
            )
        weights = _ridge(words, answers).T.round(5).tolist()
        terms = counter.get_feature_names_out().tolist()
        models[name] = TextModel(
            terms=terms, rarities=counter.idf_.round(5).tolist(), weights=weights
        )
        features = _with_scores(features, name, scores)
    return models, features


def with_scored_texts(features: pd.DataFrame, models: dict[str, TextModel]) -> pd.DataFrame:
    for name, model in models.items():
        from sklearn.feature_extraction.text import TfidfVectorizer

        counter = TfidfVectorizer(**_options(), vocabulary=model["terms"])
        counter.idf_ = np.array(model["rarities"])
        words = counter.transform(features[name].fillna(""))
        features = _with_scores(features, name, words @ np.array(model["weights"]).T)
    return features


def _options() -> dict[str, Any]:
    return {"token_pattern": _WORD, "ngram_range": (1, 2), "sublinear_tf": True}


def _answers(target: "pd.Series[Any]") -> np.ndarray:
    if kind_of(target) == "number":
        answers = as_numbers(target)[:, None]
    else:
        common = target.value_counts().index[: 1 if target.nunique() == 2 else _MOST_CLASSES]
        answers = (target.to_numpy()[:, None] == common.to_numpy()).astype(float)
    return np.asarray((answers - answers.mean(0)) / np.maximum(answers.std(0), 1e-300))


def _ridge(words: Any, answers: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import Ridge

    weights = Ridge(solver="sparse_cg").fit(words, answers).coef_
    return np.asarray(weights.reshape(answers.shape[1], -1).T)


def _with_scores(features: pd.DataFrame, name: str, scores: np.ndarray) -> pd.DataFrame:
    names = [f"{name} (words {number + 1})" for number in range(scores.shape[1])]
    return pd.concat(
        [features.drop(columns=name), pd.DataFrame(scores, features.index, names)], axis=1
    )
