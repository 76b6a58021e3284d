/** Temporal names. Each carries the ledger's id, so validators can share a namespace. */
export interface Names {
  /** Polled only by the validator role, which holds the hotkey. */
  validatorQueue: string;
  /** Conformance, verification and regrades: polled by the validator, and by a command that needs them. */
  registryQueue: string;
  /** Polled by every grader whose built-in has this content hash. */
  graderQueue(contentHash: string): string;
  /** Polled by one grader, for work that needs its staged containers. */
  workerQueue(workerId: string): string;
  rounds: string;
  challenge(roundId: number): string;
  weights: string;
  /** Any other workflow or queue. */
  of(name: string): string;
}

export function names(ledgerId: string): Names {
  const of = (name: string): string => `assay-${ledgerId}-${name}`;
  return {
    validatorQueue: of('validator'),
    registryQueue: of('registry'),
    graderQueue: (contentHash) => of(`grader-${contentHash.replace('sha256:', '').slice(0, 16)}`),
    workerQueue: (workerId) => of(`worker-${workerId}`),
    rounds: of('rounds'),
    challenge: (roundId) => of(`challenge-${roundId}`),
    weights: of('weights'),
    of,
  };
}
