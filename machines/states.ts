import type { AnyStateNode } from 'xstate'

/** The node itself, then every state under it. */
export const statesOf = (node: AnyStateNode): AnyStateNode[] => [
  node,
  ...Object.values<AnyStateNode>(node.states).flatMap(statesOf),
]
