//! JSON Schemas that every client loads.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

/// The schema has no `$schema`, which Ajv fails on, no references, and no number formats, which clients warn of.
fn of<T: JsonSchema>() -> JsonObject {
    let drop_number_format = |schema: &mut schemars::Schema| {
        if schema.get("format").is_some_and(|it| it != "date-time") {
            schema.remove("format");
        }
    };
    let mut settings = SchemaSettings::draft07();
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut schema = settings
        .with_transform(RecursiveTransform(drop_number_format))
        .into_generator()
        .into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| key != "title" && key != "description");
    // OpenAI rejects an input schema that has no `properties`.
    schema.entry("properties").or_insert(json!({}));
    schema
}

/// An optional argument is left out, not null, so each has just one type. Not every model's API takes a list of types.
pub fn of_arguments<T: JsonSchema>() -> JsonObject {
    let mut schema = of::<T>();
    for property in schema["properties"]
        .as_object_mut()
        .into_iter()
        .flat_map(JsonObject::values_mut)
    {
        if property["type"].is_array() {
            property["type"] = property["type"][0].take();
        }
    }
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
