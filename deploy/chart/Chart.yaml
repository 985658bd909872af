apiVersion: v2
name: cbr
description: A replica advisor that explains each answer by precedent
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
