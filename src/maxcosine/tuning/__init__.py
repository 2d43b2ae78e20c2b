"""`finetune`: trains an export further on one file of pairs, with no project."""
