//! What tenure does inside a pod, beside running the work.
