apiVersion: v2
name: tenure
description: Makes a workload a singleton with one label, by leader election on Redis
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0" # native sidecars
keywords: [leader-election, singleton, redis]
