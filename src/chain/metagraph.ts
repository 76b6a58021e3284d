export interface Neuron {
  uid: number;
  hotkey: string;
  /** Absent unless the neuron has announced an address and a port. IPv6 has no brackets. */
  axon?: { ip: string; port: number };
  validatorPermit: boolean;
  stakeRao: bigint;
  lastUpdateBlock: number;
  registeredBlock: number;
}

/** A subnet at one block. The uid is the position in `neurons`. */
export interface Metagraph {
  block: number;
  neurons: Neuron[];
}
