/** Every way that a round can end. Only `scored` changes scores. */
export const OUTCOMES = {
  scored: 'graded and scored',
  paced: 'the service asked us to wait',
  empty: 'the service has no problem to lease',
  unauthorised: 'the service refused our hotkey, or our clock is off',
  unavailable: 'the service failed three times',
  unreachable: 'the service did not answer',
  lease_rejected: 'the service refused the lease',
  lease_malformed: 'the lease broke the protocol',
  lease_expired: 'the lease ran out before the reveal',
  quorum_unmet: 'fewer miners serve than the challenge needs',
  grader_unready: "no conforming grader is ready for the challenge's language",
  commit_rejected: 'the service refused the response set',
  protocol_error: 'the receipt or the reveal broke the protocol',
  reveal_rejected: 'the service refused to reveal the hidden cases',
  sandbox_unhealthy: 'the sandbox failed its probe, so the grading was discarded',
  abandoned: 'the workflow failed or was terminated',
} as const;

export type Outcome = keyof typeof OUTCOMES;

/** The step that an open round is on. */
export type Phase = 'leasing' | 'asking' | 'committing' | 'revealing' | 'grading' | 'ended';

/** Why a miner's response was not accepted. */
export const FAULTS = {
  http_status: 'it answered with a status other than 200',
  too_large: 'its response passed the byte limit',
  bad_encoding: 'its content encoding could not be decoded',
  unauthenticated: 'its response had the wrong signer, recipient or signature',
  clock_skew: 'its signature was valid, but its clock is off',
  invalid_body: 'its response broke the protocol',
  wrong_request_id: 'its response named another request',
  send_timeout: 'it did not take the request within 6 s',
  deadline: 'it did not answer within the deadline',
  connection: 'its connection was refused or broke',
} as const;

export type Fault = keyof typeof FAULTS;

/** Why a dealt miner gets no observation: the failure was ours. */
export const EXCUSES = {
  short_deadline: 'we gave it less than the full deadline',
  local_resources: 'our host ran out of a resource while calling it',
  our_outage: 'we were offline or stalled while waiting for it',
} as const;

export type Excuse = keyof typeof EXCUSES;
