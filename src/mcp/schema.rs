//! JSON Schemas that every client loads.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

/// With no `$schema`, which Ajv fails on, no references, and no number formats, which clients warn of.
pub fn of<T: JsonSchema>() -> JsonObject {
    let drop_number_format = |schema: &mut schemars::Schema| {
        if schema
            .get("format")
            .is_some_and(|format| format != "date-time")
        {
            schema.remove("format");
        }
    };
    let settings = SchemaSettings::draft07()
        .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
    let mut schema = settings
        .with_transform(RecursiveTransform(drop_number_format))
        .into_generator()
        .into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| key != "title" && key != "description");
    // OpenAI rejects an input schema that has none.
    schema.entry("properties").or_insert(json!({}));
    schema
}

/// Some clients show the model only the structured result, so the warnings go in there.
pub fn of_result<T: JsonSchema>() -> JsonObject {
    let mut schema = of::<T>();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.insert(
            "warnings".to_owned(),
            json!({"type": "array", "items": {"type": "string"}}),
        );
    }
    schema
}
