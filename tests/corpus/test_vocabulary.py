from maxcosine.corpus.vocabulary import encode


def test_train_words_are_shared_and_unseen_words_belong_to_their_pair():
    unseen = (["a", "fox"], ["fox"], 0)
    corpus = encode({"train": [(["a", "dog"], ["dog"], 1)] * 2, "dev": [unseen] * 2}, ["no", "yes"])
    assert (corpus.words, corpus.shared) == (["", "a", "dog", "fox", "fox"], 3)
    assert corpus.tokens.tolist() == [1, 2, 2, 1, 2, 2, 1, 3, 3, 1, 4, 4]
    assert corpus.lengths.tolist() == [[2, 1]] * 4
    assert corpus.gold.tolist() == [1, 1, 0, 0]
    assert corpus.splits == {"train": range(2), "dev": range(2, 4)}


def test_a_fixed_vocabulary_learns_nothing():
    vocabulary = {"": 0, "dog": 1}
    corpus = encode({"train": [(["dog"], ["fox"], 0)] * 2}, ["no", "yes"], vocabulary)
    assert (corpus.words, corpus.shared) == (["", "dog", "fox", "fox"], 2)
    assert corpus.tokens.tolist() == [1, 2, 1, 3]
    assert vocabulary == {"": 0, "dog": 1}
