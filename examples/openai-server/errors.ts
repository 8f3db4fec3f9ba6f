// What a client is told when its request fails.

export class HttpError extends Error {
  readonly status: number;
  readonly param: string | null;

  constructor(status: number, message: string, param: string | null = null) {
    super(message);
    this.status = status;
    this.param = param;
  }
}

export function refuse(param: string, reason: string): never {
  throw new HttpError(400, `${param}: ${reason}`, param);
}
