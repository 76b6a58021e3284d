// The local chain's description of the small part of subtensor that Assay uses, as V15 runtime metadata.
import { TypeRegistry } from '@polkadot/types';
import { bnToU8a, stringToU8a, u8aConcat, u8aToHex } from '@polkadot/util';
import { SIGNED_EXTENSIONS } from '../../chain/link.js';

export const MAINNET_BLOCK_MS = 12_000;

const DISPATCH_ERRORS = [
  'HotKeyNotRegisteredInSubNet',
  'NeuronNoValidatorPermit',
  'NotEnoughStakeToSetWeights',
  'IncorrectWeightVersionKey',
  'WeightVecLengthIsLow',
  'WeightVecNotEqualSize',
  'DuplicateUids',
  'UidVecContainInvalidOne',
  'SettingWeightsTooFast',
  'CommittingWeightsTooFast',
  'TooManyUnrevealedCommits',
  'CommitRevealEnabled',
  'CommitRevealDisabled',
  'IncorrectCommitRevealVersion',
] as const;

export type DispatchError = (typeof DISPATCH_ERRORS)[number];

const EXTENSIONS = [
  'CheckNonZeroSender',
  'CheckSpecVersion',
  'CheckTxVersion',
  'CheckGenesis',
  'CheckMortality',
  'CheckNonce',
  'CheckWeight',
  'ChargeTransactionPayment',
  ...Object.keys(SIGNED_EXTENSIONS),
  'CheckMetadataHash',
];

/** A type is its position in the table. */
type Type = number;
type Fields = Record<string, Type> | Type[];

export function ownMetadata(): Uint8Array {
  const types: object[] = [];
  const define = (def: object, path = '', params: Record<string, Type> = {}): Type => {
    const type = {
      def,
      path: path ? path.split('::') : [],
      params: Object.entries(params).map(([name, type]) => ({ name, type })),
    };
    return types.push({ id: types.length, type }) - 1;
  };
  const fieldsOf = (fields: Fields): object[] =>
    Array.isArray(fields)
      ? fields.map((type) => ({ type }))
      : Object.entries(fields).map(([name, type]) => ({ name, type }));
  const struct = (path: string, fields: Fields, params?: Record<string, Type>): Type =>
    define({ Composite: { fields: fieldsOf(fields) } }, path, params);
  const oneOf = (
    path: string,
    variants: Record<string, Fields>,
    params?: Record<string, Type>,
    indices: number[] = [],
  ): Type => {
    const listed = Object.entries(variants).map(([name, fields], n) => ({
      name,
      fields: fieldsOf(fields),
      index: indices[n] ?? n,
    }));
    return define({ Variant: { variants: listed } }, path, params);
  };
  const primitive = (name: string): Type => define({ Primitive: name });
  const vec = (type: Type): Type => define({ Sequence: { type } });
  const tuple = (...members: Type[]): Type => define({ Tuple: members });
  const [bool, u8, u16, u32, u64, u128] = [
    primitive('Bool'),
    primitive('U8'),
    primitive('U16'),
    primitive('U32'),
    primitive('U64'),
    primitive('U128'),
  ];
  const bytes = (len: number): Type => define({ Array: { len, type: u8 } });
  const [unit, u16s, u64s] = [tuple(), vec(u16), vec(u64)];

  // The client library recognises these by their paths and parameters.
  const account = struct('sp_core::crypto::AccountId32', [bytes(32)]);
  const address = oneOf(
    'sp_runtime::multiaddress::MultiAddress',
    { Id: [account] },
    { AccountId: account, AccountIndex: unit },
  );
  const signature = oneOf('sp_runtime::MultiSignature', { Ed25519: [bytes(64)], Sr25519: [bytes(64)] });

  const axonFields = {
    version: u32,
    ip: u128,
    port: u16,
    ip_type: u8,
    protocol: u8,
    placeholder1: u8,
    placeholder2: u8,
  };
  const calls = oneOf(
    'pallet_subtensor::pallet::Call',
    {
      serve_axon: { netuid: u16, ...axonFields },
      commit_timelocked_mechanism_weights: {
        netuid: u16,
        mecid: u8,
        commit: vec(u8),
        reveal_round: u64,
        commit_reveal_version: u16,
      },
      set_mechanism_weights: { netuid: u16, mecid: u8, dests: u16s, weights: u16s, version_key: u64 },
    },
    {},
    [0x04, 0x76, 0x77],
  );
  const call = oneOf('local_runtime::RuntimeCall', { SubtensorModule: [calls] }, {}, [7]);
  const errors = oneOf(
    'pallet_subtensor::pallet::Error',
    Object.fromEntries(DISPATCH_ERRORS.map((name) => [name, []])),
  );
  const moduleError = struct('sp_runtime::ModuleError', { index: u8, error: bytes(4) });
  const dispatchError = oneOf('sp_runtime::DispatchError', {
    Other: [],
    CannotLookup: [],
    BadOrigin: [],
    Module: [moduleError],
  });
  const systemEvents = oneOf('frame_system::pallet::Event', {
    ExtrinsicSuccess: [],
    ExtrinsicFailed: { dispatch_error: dispatchError },
  });
  const event = oneOf('local_runtime::RuntimeEvent', { System: [systemEvents] });
  const phase = oneOf('frame_system::Phase', { ApplyExtrinsic: [u32], Finalization: [], Initialization: [] });
  const eventRecord = struct(
    'frame_system::EventRecord',
    { phase, event, topics: vec(bytes(32)) },
    { E: event, T: bytes(32) },
  );
  const extrinsic = struct('sp_runtime::generic::unchecked_extrinsic::UncheckedExtrinsic', [vec(u8)], {
    Address: address,
    Call: call,
    Signature: signature,
    Extra: unit,
  });

  const metagraph = struct('pallet_subtensor::rpc_info::metagraph::Metagraph', {
    block: u64,
    owner_hotkey: account,
    hotkeys: vec(account),
    axons: vec(struct('pallet_subtensor::pallet::AxonInfo', { block: u64, ...axonFields })),
    validator_permit: vec(bool),
    last_update: u64s,
    block_at_registration: u64s,
    total_stake: u64s,
  });
  const maybeMetagraph = oneOf('Option', { None: [], Some: [metagraph] }, { T: metagraph });

  const item = (name: string, value: Type, ...keys: Type[]): object => ({
    name,
    modifier: 'Default',
    fallback: u8aToHex(new Uint8Array(8)),
    type:
      keys.length === 0
        ? { Plain: value }
        : { Map: { hashers: keys.map(() => 'Identity'), key: keys.length === 1 ? keys[0] : tuple(...keys), value } },
  });
  const perSubnet = {
    WeightsSetRateLimit: u64,
    WeightsVersionKey: u64,
    MinAllowedWeights: u16,
    CommitRevealWeightsEnabled: bool,
    RevealPeriodEpochs: u64,
    Tempo: u16,
    LastEpochBlock: u64,
    PendingEpochAt: u64,
    SubnetEpochIndex: u64,
    BlocksSinceLastStep: u64,
  };
  const pallets = [
    {
      name: 'System',
      index: 0,
      events: { type: systemEvents },
      storage: {
        prefix: 'System',
        items: [
          item('Account', struct('frame_system::AccountInfo', { nonce: u32 }), account),
          item('Events', vec(eventRecord)),
        ],
      },
    },
    {
      name: 'Aura',
      index: 3,
      constants: [{ name: 'SlotDuration', type: u64, value: u8aToHex(bnToU8a(MAINNET_BLOCK_MS, { bitLength: 64 })) }],
    },
    {
      name: 'SubtensorModule',
      index: 7,
      calls: { type: calls },
      errors: { type: errors },
      storage: {
        prefix: 'SubtensorModule',
        items: [
          ...Object.entries(perSubnet).map(([name, value]) => item(name, value, u16)),
          item('StakeThreshold', u64),
          item('Weights', vec(tuple(u16, u16)), u16, u16),
        ],
      },
    },
  ];

  const metadata = new TypeRegistry().createType('MetadataV15', {
    lookup: { types },
    pallets,
    extrinsic: {
      version: 4,
      type: extrinsic,
      addressType: address,
      callType: call,
      signatureType: signature,
      extraType: unit,
      signedExtensions: EXTENSIONS.map((identifier) => ({ identifier, type: unit, additionalSigned: unit })),
    },
    type: unit,
    apis: [
      {
        name: 'SubnetInfoRuntimeApi',
        methods: [{ name: 'get_metagraph', inputs: [{ name: 'netuid', type: u16 }], output: maybeMetagraph }],
      },
    ],
    outerEnums: { callType: call, eventType: event, errorType: errors },
  });
  return u8aConcat(stringToU8a('meta'), [15], metadata.toU8a());
}
