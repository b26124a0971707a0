/** `2027-01-04 11:30`, in the local time zone. */
export function localTime(time: number): string {
  const shifted = time - new Date(time).getTimezoneOffset() * 60_000;
  return new Date(shifted).toISOString().slice(0, 16).replace("T", " ");
}
