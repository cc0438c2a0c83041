apiVersion: v2
name: rushlane
description: Flash sales and wallets on MongoDB that never oversell
type: application
version: 0.1.0
appVersion: 0.1.0
# The preStop hook sleeps without a shell, which older versions cannot do.
kubeVersion: ">=1.30.0-0"
