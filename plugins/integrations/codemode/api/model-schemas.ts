// The arguments of `models.*`.

const TEXT = { type: "string" } as const;

export const MODEL_TYPE = { enum: ["chat", "image", "classifier"] } as const;

export const CLASSIFY = {
  type: "object",
  properties: {
    state: {},
    questions: {
      type: "object",
      minProperties: 1,
      additionalProperties: {
        type: "object",
        properties: {
          type: { enum: ["choice", "score", "bool"] },
          instructions: TEXT,
          criteria: {
            anyOf: [
              { type: "array", items: TEXT },
              { type: "object", additionalProperties: TEXT },
            ],
          },
          threshold: { type: "number", minimum: 0, maximum: 1 },
        },
        required: ["type", "instructions", "criteria"],
      },
    },
  },
  required: ["state", "questions"],
  additionalProperties: false,
} as const;

export const GENERATE = {
  type: "object",
  properties: {
    input: {
      type: "array",
      minItems: 1,
      items: {
        anyOf: [
          { type: "object", properties: { type: { const: "text" }, text: TEXT }, required: ["type", "text"] },
          {
            type: "object",
            properties: { type: { const: "image" }, data: TEXT, mimeType: TEXT },
            required: ["type", "data", "mimeType"],
          },
        ],
      },
    },
  },
  required: ["input"],
} as const;
