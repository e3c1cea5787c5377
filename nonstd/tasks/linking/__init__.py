"""Account linking: find the accounts that share an author, and those that repost others."""
