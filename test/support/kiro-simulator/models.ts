const FIVE = ['low', 'medium', 'high', 'xhigh', 'max']

export const MODELS = [
  { id: 'auto', window: 1_000_000, rate: 1, efforts: [] },
  { id: 'claude-sonnet-5', window: 1_000_000, rate: 1.3, efforts: FIVE },
  { id: 'claude-opus-5.5', window: 1_000_000, rate: 2, efforts: FIVE },
  { id: 'claude-haiku-4.5', window: 200_000, rate: 0.4, efforts: [] },
  { id: 'brand-new', window: 100_000, rate: 3, efforts: ['high', 'low'] },
]

/** For each kind: V2's `data`, then V3's message and error types. */
const ERRORS = {
  throttled: [
    'The request was throttled by the service',
    'Too many requests, please wait before trying again.',
    'ServiceThrottleError',
    'THROTTLING',
  ],
  busy: [
    "The model you've selected is temporarily unavailable.",
    'Claude is experiencing high traffic.',
    'ModelThrottleError',
    'THROTTLING',
  ],
  quota: [
    'The monthly usage limit has been reached',
    "You've reached your monthly usage limit.",
    'UsageLimitReachedError',
    'CLIENT_ERROR',
  ],
  overflow: ['The context window overflowed', 'Prompt is too long', 'ValidationError', 'CLIENT_ERROR'],
  login: ['ExpiredToken', 'Access denied. Please check your authentication.', 'AccessDeniedError', 'CLIENT_ERROR'],
  signIn: ['Not logged in', 'Sign in to Kiro to send a prompt.', 'SignInRequiredError', 'CLIENT_ERROR'],
  suspended: [
    'AccessDeniedException: your user is temporarily suspended',
    'The service turned this request down.',
    'TemporarilySuspendedError',
    'CLIENT_ERROR',
  ],
  tooLarge: [
    'Request exceeds the maximum allowed size',
    'Request exceeds the maximum allowed size',
    'GenericValidationError',
    'CLIENT_ERROR',
  ],
  model: ['Invalid model ID: x', 'The selected model is not available.', 'InvalidModelError', 'CLIENT_ERROR'],
  inProgress: ['Prompt already in progress', 'A turn is already running.', 'SessionBusyError', 'CLIENT_ERROR'],
  request: ['Improperly formed request', 'Improperly formed request', 'ValidationError', 'CLIENT_ERROR'],
  schema: [
    'tools.0.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level',
    'Invalid tool use format.',
    'InvalidToolFormatError',
    'CLIENT_ERROR',
  ],
  signature: [
    'messages.1.content.0: Invalid `signature` in `thinking` block',
    'messages.1.content.0: Invalid `signature` in `thinking` block',
    'GenericValidationError',
    'CLIENT_ERROR',
  ],
  image: ['Could not process image', 'Could not process image', 'ImageValidationError', 'CLIENT_ERROR'],
  server: [
    'Kiro failed to generate a response',
    'The model service returned a temporary error.',
    'InternalServerError',
    'TRANSIENT',
  ],
  stalled: [
    'The stream timed out receiving the response after 300000ms',
    'The model response stalled and timed out.',
    'StreamIdleTimeoutError',
    'TRANSIENT',
  ],
}

const OTHER_NAMES = {
  quota: ['MonthlyLimitError', 'MONTHLY_LIMIT'],
  model: ['ModelUnavailableError', 'MODEL_UNAVAILABLE'],
}

export class RpcError extends Error {
  body
  constructor(body) {
    super(body.message)
    this.body = body
  }
}

export function serviceError(kind, v3, otherNames = false) {
  const [text, message, ...types] = ERRORS[kind]
  const requestId = '7e1c4030-0401-4403-8429-5c1f0a9d2b77'
  if (!v3) {
    const data = `Encountered an error in the response stream: ${text} (request_id: ${requestId})`
    return new RpcError({ code: -32603, message: 'Internal error', data })
  }
  const renamed = otherNames && OTHER_NAMES[kind]
  const [errorType, retryErrorType] = renamed || types
  const prose = renamed ? 'The request failed.' : message
  return new RpcError({
    code: -32000,
    message: `${prose} (Request ID: ${requestId})`,
    data: { errorType, retryErrorType, requestId },
  })
}
