"""One clustering's evidence: scores, the number of clusters, stability and markers."""
