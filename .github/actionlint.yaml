# actionlint does not know this hosted runner yet.
self-hosted-runner:
  labels: [xcode-27]
