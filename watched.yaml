# The check stage writes this file, and dvc.yaml reads it. Commit it with dvc.lock.
# It switches the watch stage on while params.yaml names a local file or folder.
watched: []
# It also pins a model on the hub to one commit. Delete the next line to take the newest.
encoder: null
