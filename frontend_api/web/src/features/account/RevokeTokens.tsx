/** Ticked, because a new password alone does not shut out whoever had the old one. */
export function RevokeTokens({ whose }: { whose: "my" | "their" }) {
  return (
    <div class="field">
      <label class="check">
        <input type="checkbox" name="revoke_api_tokens" defaultChecked />
        Revoke {whose} API tokens and unused invitation links
      </label>
      <small class="muted">Whoever knew the old password could have made some. Programs then need new tokens; devices and rules go on.</small>
    </div>
  );
}
