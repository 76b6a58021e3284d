# The Temporal server's dynamic settings.
frontend.enableServerVersionCheck:
  - value: false
system.enableActivityEagerExecution:
  - value: true
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
